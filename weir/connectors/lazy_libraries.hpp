// The libraries that connectors load on first use. A session on YARN ships each of them.
#pragma once

#include <array>

#include "weir/core/lazy_function.hpp"

namespace weir {

inline constexpr LazyLibrary libcurl{"libcurl.so.4", "libcurl4"};
inline constexpr LazyLibrary libpq{"libpq.so.5", "libpq5"};
inline constexpr LazyLibrary librdkafka{"librdkafka.so.1", "librdkafka1"};

inline constexpr std::array lazy_libraries{libcurl, libpq, librdkafka};

}  // namespace weir

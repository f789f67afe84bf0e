// The one place that names Weir's version; the build reads it from here.
#pragma once

namespace weir {

inline constexpr const char* version = "0.1.0";

}  // namespace weir

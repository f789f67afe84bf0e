// What the options of jobs and those of nodes share: how values are read, and how keys are told apart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weir/core/function_ref.hpp"
#include "weir/core/time.hpp"

namespace weir::option {

using Text = std::string_view;

// Each of these throws what it expected; read_value() adds the key.
std::uint32_t number(Text text, std::uint32_t least, std::uint32_t most);
Duration duration(Text text);
std::size_t size(Text text, std::size_t least, std::size_t most);
std::size_t choice(Text text, const std::vector<std::string>& choices);
bool flag(Text text);
/// A local path, or a URL of a store.
std::string folder(Text text);
std::string local_folder(Text text);

void read_value(Text key, Text value, FunctionRef<void()> read);

/// `keys` is an option's key and then any older spelling, separated by a space.
inline Text newest_key(Text keys) { return keys.substr(0, keys.find(' ')); }
inline bool is_spelt(Text keys, Text key) { return key == newest_key(keys) || key == keys.substr(keys.find(' ') + 1); }

/// The `keys` of every option of a job.
std::vector<Text> job_keys();
/// Flink's keys, and families of keys, for machinery that Weir does not have or tunes by itself.
bool means_nothing_here(Text key);

}  // namespace weir::option

// What a command declares, as data. The manual page and completion are made from it, so they follow the parser.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "weir/node/command.hpp"

namespace weir {

struct ParameterUsage {
  std::vector<std::string> names;  // such as "-p" and "--parallelism"
  std::string placeholder;         // empty for a flag
  std::string help;
  bool repeats = false;
  bool may_be_bare = false;
};

struct CommandUsage {
  std::vector<ParameterUsage> positionals;
  std::vector<ParameterUsage> options;
  std::vector<std::vector<std::string>> exclusive;
  std::vector<std::pair<std::vector<std::string>, std::vector<std::string>>> apart;
  bool takes_job_arguments = false;
};

/// `entry` has no parts.
CommandUsage usage_of(const CommandEntry& entry);

}  // namespace weir

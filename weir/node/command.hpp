// What a command of the `weir` binary implements. Only command_line.cpp knows the parser.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weir {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

/// Binds a command's parameters to variables. A name without dashes is a required positional parameter.
class Parameters {
 public:
  virtual ~Parameters() = default;

  virtual void text(const std::string& name, const std::string& placeholder, const std::string& help,
                    std::string& value) = 0;
  /// It may be given several times, or not at all, even if it is positional.
  virtual void texts(const std::string& name, const std::string& placeholder, const std::string& help,
                     std::vector<std::string>& values) = 0;
  /// With `if_bare`, the number may be left out.
  virtual void number(const std::string& name, const std::string& help, std::optional<std::uint64_t>& value,
                      std::optional<std::uint64_t> if_bare) = 0;
  virtual void flag(const std::string& name, const std::string& help, bool& value) = 0;
  /// At most one of these may be given.
  virtual void exclusive(const std::vector<std::string>& names) = 0;
  /// None of `names` may be given with any of `others`.
  virtual void apart(const std::vector<std::string>& names, const std::vector<std::string>& others) = 0;
  /// All that follows "--".
  virtual void job_arguments(std::vector<std::string>& values) = 0;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Parameters& parameters) = 0;
  /// Returns the exit status, or throws an Error.
  virtual int execute() = 0;
};

struct CommandEntry {
  const char* name;
  const char* summary;  // null hides the command from help and suggestions
  std::unique_ptr<Command> (*make)();
  std::span<const CommandEntry> parts{};  // in place of `make`: the commands that the next word chooses from
};

std::span<const CommandEntry> all_commands();

/// Parses the words after the program's name and executes their command. Returns the exit status.
int run_command_line(std::vector<std::string> words);

}  // namespace weir

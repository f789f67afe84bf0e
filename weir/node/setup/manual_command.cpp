// `weir manual`, which the installation runs to write weir(1).
#include <algorithm>
#include <cctype>

#include <spdlog/fmt/fmt.h>
#include <unistd.h>

#include "weir/core/descriptor.hpp"
#include "weir/core/text.hpp"
#include "weir/node/setup/commands.hpp"
#include "weir/node/setup/usage.hpp"
#include "weir/version.hpp"

namespace weir {
namespace {

constexpr const char* manual_opening = R"(.nh
.ad l
.SH NAME
weir \- run stream processing jobs with exactly-once results
.SH SYNOPSIS
.B weir
.IR COMMAND " [" OPTION ]...
.br
.B weir
.RI [ COMMAND ]
.B \-\-help
.br
.B weir \-\-version
.SH DESCRIPTION
Weir runs a job in its own process or on a cluster. A job is a Flink SQL script, or a C++ library such as the one that
.B weir new
starts. Results go to standard output, and messages to standard error.
.SH COMMANDS
)";

constexpr const char* manual_closing = R"(.SH EXIT STATUS
0 if the command is done, 1 if it failed, and 2 for wrong usage.
.SH FILES
.TP
.I ~/.local/state/weir
Checkpoints and savepoints, unless an option or XDG_STATE_HOME names another folder.
.TP
.IR /etc/weir/config.yaml ", " /var/lib/weir
The options and the state of the Debian package's weir.service.
.SH SEE ALSO
The full manual starts at
.IR share/doc/weir/README.md ,
under the prefix where Weir is installed.
)";

/// Plain text as roff, anywhere in a line.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '`': escaped += "\\(ga"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

std::string positional_name(const ParameterUsage& parameter) {
  std::string name = parameter.names.front();
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return fmt::format(fmt::runtime(parameter.repeats ? "[\\fI{}\\fR]..." : "\\fI{}\\fR"), roff(name));
}

std::string manual_section(const std::string& command, const CommandEntry& entry) {
  const CommandUsage usage = usage_of(entry);
  std::string synopsis = "\\fB" + roff(command) + "\\fR";
  std::string items;
  for (const ParameterUsage& parameter : usage.positionals) {
    synopsis += " " + positional_name(parameter);
    items += fmt::format(".TP\n{}\n{}\n", positional_name(parameter), roff(parameter.help));
  }
  for (const ParameterUsage& option : usage.options) {
    items += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}{}\n", roff(join(option.names)), roff(option.placeholder),
                         roff(option.help), option.repeats ? ". May be repeated" : "");
  }
  for (const auto& names : usage.exclusive) items += ".PP\nGive at most one of " + roff(join(names)) + ".\n";
  for (const auto& [names, others] : usage.apart) {
    items += ".PP\nWith any of " + roff(join(names)) + ", give none of " + roff(join(others)) + ".\n";
  }
  if (!usage.options.empty()) synopsis += " [\\fIOPTION\\fR]...";
  if (usage.takes_job_arguments) synopsis += " [\\fB\\-\\-\\fR \\fIARGS\\fR]";
  return fmt::format(".SS {}\n{}\n.PP\n{}.\n{}", roff(command), synopsis, roff(entry.summary), items);
}

std::string manual_sections(const std::string& prefix, std::span<const CommandEntry> entries) {
  std::string text;
  for (const CommandEntry& entry : entries) {
    if (entry.summary == nullptr) continue;
    const std::string command = prefix + " " + entry.name;
    text += entry.parts.empty() ? manual_section(command, entry) : manual_sections(command, entry.parts);
  }
  return text;
}

class ManualCommand final : public Command {
 public:
  void declare(Parameters& /*parameters*/) override {}

  int execute() override {
    write_all(STDOUT_FILENO,
              fmt::format(".TH WEIR 1 \"\" \"Weir {}\"\n{}{}{}", version, manual_opening,
                          manual_sections("weir", all_commands()), manual_closing),
              "standard output");
    return exit_done;
  }
};

}  // namespace

std::unique_ptr<Command> make_manual_command() { return std::make_unique<ManualCommand>(); }

}  // namespace weir

// The list of commands, and the parser that picks one.
#include <algorithm>
#include <array>
#include <charconv>
#include <list>
#include <span>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/node/certificates_command.hpp"
#include "weir/node/chaos/chaos_command.hpp"
#include "weir/node/client/cluster_commands.hpp"
#include "weir/node/command.hpp"
#include "weir/node/explain_command.hpp"
#include "weir/node/inspect_command.hpp"
#include "weir/node/run_command.hpp"
#include "weir/node/server/node_command.hpp"
#include "weir/node/server/worker_command.hpp"
#include "weir/node/setup/commands.hpp"
#include "weir/node/shell/sql_command.hpp"
#include "weir/node/simulate_command.hpp"
#include "weir/node/site_to_site/commands.hpp"
#include "weir/node/yarn/yarn_command.hpp"
#include "weir/version.hpp"

namespace weir {
namespace {

constexpr auto site_to_site_commands = std::to_array<CommandEntry>({
    {"send", "Send files or lines to a remote input port", site_to_site::make_send_command},
    {"receive", "Take the packets of a remote output port", site_to_site::make_receive_command},
    {"check", "Try each step of a link, and name the one that fails", site_to_site::make_check_command},
});

constexpr auto commands = std::to_array<CommandEntry>({
    {"new", "Write a job project with a test", make_new_command},
    {"run", "Run a job, or go on with its unfinished run", make_run_command},
    {"sql", "Run SQL statements one by one, in a shell or from a file", make_sql_command},
    {"explain", "Show a job's chains, parallelism and exchanges", make_explain_command},
    {"inspect", "Show what a savepoint or checkpoint holds", make_inspect_command},
    {"simulate", "Check under simulated faults that a job is exactly once", make_simulate_command},
    {"chaos", "Check under real faults on a local cluster that a job is exactly once", make_chaos_command},
    {"node", "Run a node of a cluster", make_node_command},
    {"yarn-session", "Start, list or stop clusters on YARN", yarn::make_session_command},
    {"worker", nullptr, make_worker_command},
    {"list", "List the jobs of a cluster", make_list_command},
    {"status", "Show the state of a job on a cluster", make_status_command},
    {"stop", "Stop a job on a cluster with a savepoint", make_stop_command},
    {"cancel", "End a job on a cluster at once", make_cancel_command},
    {"transmission", "Stop or start the site-to-site clients of a running job", make_transmission_command},
    {"savepoint", "Write a savepoint of a running job", make_savepoint_command},
    {"rescale", "Change the parallelism of a running job", make_rescale_command},
    {"upgrade", "Replace a running job with a new build, and keep its state", make_upgrade_command},
    {"site-to-site", "Send to NiFi or a Weir job, receive from one, or check a link", nullptr, site_to_site_commands},
    {"certificates", "Make a cluster's certificates and token", make_certificates_command},
    {"manual", nullptr, make_manual_command},
    {"complete", nullptr, make_complete_command},
});

std::uint64_t whole_number(const std::string& name, const std::string& text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) {
    throw_usage(name + " takes a whole number, not '" + text + "'");
  }
  return value;
}

/// Without CLI11's list of all that each option excludes, which would drown the descriptions.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string text = Formatter::make_option_opts(option);
    return text.substr(0, text.find(" Excludes:"));
  }
};

class Subcommand final : public Parameters {
 public:
  Subcommand(CLI::App& program, const CommandEntry& entry)
      : parser_(*program.add_subcommand(entry.name, entry.summary == nullptr ? "" : entry.summary)),
        command_(entry.make()) {
    if (entry.summary == nullptr) parser_.group("");
    command_->declare(*this);
  }

  bool is_chosen() const { return parser_.parsed(); }

  int execute(std::vector<std::string> job_arguments) {
    if (job_arguments_ != nullptr) {
      *job_arguments_ = std::move(job_arguments);
    } else if (!job_arguments.empty()) {
      throw_usage("weir " + parser_.get_name() + " takes nothing after --");
    }
    return command_->execute();
  }

  void text(const std::string& name, const std::string& placeholder, const std::string& help,
            std::string& value) override {
    const auto is_given = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
    parser_.add_option(name, value, help)->type_name(placeholder)->required(!name.starts_with('-'))->check(is_given);
  }
  void texts(const std::string& name, const std::string& placeholder, const std::string& help,
             std::vector<std::string>& values) override {
    parser_.add_option(name, values, help)->type_name(placeholder)->allow_extra_args(!name.starts_with('-'));
  }
  void number(const std::string& name, const std::string& help, std::optional<std::uint64_t>& value,
              std::optional<std::uint64_t> if_bare) override {
    const auto assign = [&value, name, if_bare](const CLI::results_t& words) {
      value = if_bare && words.front().empty() ? *if_bare : whole_number(name, words.front());
      return true;
    };
    parser_.add_option(name, assign, help)->type_name(if_bare ? "[N]" : "N")->expected(if_bare ? 0 : 1, 1);
  }
  void flag(const std::string& name, const std::string& help, bool& value) override {
    parser_.add_flag(name, value, help);
  }
  void exclusive(const std::vector<std::string>& names) override {
    for (auto name = names.begin(); name != names.end(); ++name) {
      for (auto other = names.begin(); other != name; ++other) parser_.get_option(*name)->excludes(*other);
    }
  }
  void apart(const std::vector<std::string>& names, const std::vector<std::string>& others) override {
    for (const std::string& name : names) {
      for (const std::string& other : others) exclusive({name, other});
    }
  }
  void job_arguments(std::vector<std::string>& values) override {
    job_arguments_ = &values;
    parser_.footer("The job's own arguments follow --, as in: weir " + parser_.get_name() +
                   " word_count.so -- --input books/");
  }

 private:
  CLI::App& parser_;
  std::unique_ptr<Command> command_;
  std::vector<std::string>* job_arguments_ = nullptr;
};

void check_command_name(const std::string& word) {
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const CommandEntry& entry : commands) {
    if (word == entry.name) return;
    if (entry.summary != nullptr) names.emplace_back(entry.name);
  }
  if (word.starts_with('-')) return;
  if (word.empty()) throw_usage("give a command: " + join(names) + "; see weir --help");
  const std::string guess = did_you_mean(word, names);
  throw_usage("there is no command '" + word + "'" + (guess.empty() ? "; the commands are " + join(names) : guess));
}

}  // namespace

std::span<const CommandEntry> all_commands() { return commands; }

int run_command_line(std::vector<std::string> words) {
  const auto dashes = std::ranges::find(words, "--");
  std::vector<std::string> job_arguments(dashes == words.end() ? dashes : dashes + 1, words.end());
  words.erase(dashes, words.end());
  check_command_name(words.empty() ? "" : words.front());
  const std::string help = words.front().starts_with('-') ? "weir" : "weir " + words.front();

  CLI::App program("Weir runs stream processing jobs, with exactly-once results.", "weir");
  program.set_version_flag("--version", std::string("weir ") + version, "Print the version and exit");
  program.require_subcommand(1);
  program.footer("weir COMMAND --help describes a command. Exit status: 0 done, 1 failed, 2 wrong usage.");
  program.formatter(std::make_shared<HelpFormatter>());
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  std::list<Subcommand> subcommands;
  for (const CommandEntry& entry : commands) {
    if (entry.parts.empty()) {
      subcommands.emplace_back(program, entry);
      continue;
    }
    CLI::App& group = *program.add_subcommand(entry.name, entry.summary)->require_subcommand(1);
    for (const CommandEntry& part : entry.parts) subcommands.emplace_back(group, part);
  }

  try {
    std::ranges::reverse(words);  // as CLI11 takes them
    program.parse(words);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ExtrasError&) {
    // CLI11's own message has the words backwards.
    throw_usage("'" + join(program.remaining(true), " ") + "' was not expected; a job's own arguments follow --. See " +
                help + " --help");
  } catch (const CLI::ParseError& error) {
    throw_usage(std::string(error.what()) + "; see " + help + " --help");
  }
  return std::ranges::find_if(subcommands, &Subcommand::is_chosen)->execute(std::move(job_arguments));
}

}  // namespace weir

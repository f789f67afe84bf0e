// `weir complete`, which the scripts of deploy/completion run at each press of Tab.
#include <algorithm>

#include <unistd.h>

#include "weir/core/descriptor.hpp"
#include "weir/core/text.hpp"
#include "weir/node/setup/commands.hpp"
#include "weir/node/setup/usage.hpp"

namespace weir {
namespace {

struct Completion {
  std::string kind = "words";
  std::vector<std::pair<std::string, std::string>> words;  // each with its description
};

Completion complete_value(const ParameterUsage& parameter) {
  const std::string& placeholder = parameter.placeholder;
  if (placeholder == "FILE") return {"files"};
  if (placeholder == "DIR" || placeholder == "SAVEPOINT") return {"folders"};
  Completion choices;
  if (placeholder.find('|') == std::string::npos) return choices;
  for (const std::string& choice : split_list(placeholder, '|')) choices.words.emplace_back(choice, "");
  return choices;
}

Completion complete_option(const CommandUsage& usage) {
  Completion options{.words = {{"--help", "Describe the command"}}};
  for (const ParameterUsage& option : usage.options) {
    for (const std::string& name : option.names) options.words.emplace_back(name, option.help);
  }
  return options;
}

Completion complete_parameter(const CommandUsage& usage, std::span<const std::string> before,
                              const std::string& current) {
  const ParameterUsage* waiting = nullptr;  // the option whose value comes next
  std::size_t position = 0;
  for (const std::string& word : before) {
    if (word == "--") return {"files"};
    if (!word.starts_with('-')) position += waiting == nullptr ? 1 : 0;
    const auto option = std::ranges::find_if(
        usage.options, [&](const ParameterUsage& each) { return std::ranges::count(each.names, word) > 0; });
    waiting = option == usage.options.end() || option->placeholder.empty() ? nullptr : &*option;
  }
  if (current.starts_with('-') && (waiting == nullptr || waiting->may_be_bare)) return complete_option(usage);
  if (waiting != nullptr) return complete_value(*waiting);
  if (position < usage.positionals.size()) return complete_value(usage.positionals[position]);
  const bool takes_more = !usage.positionals.empty() && usage.positionals.back().repeats;
  return takes_more ? complete_value(usage.positionals.back()) : complete_option(usage);
}

Completion complete_command(std::span<const CommandEntry> entries, std::span<const std::string> before,
                            const std::string& current) {
  Completion names;
  for (const CommandEntry& entry : entries) {
    if (entry.summary == nullptr) continue;
    if (before.empty()) {
      names.words.emplace_back(entry.name, entry.summary);
    } else if (before.front() == entry.name) {
      return entry.parts.empty() ? complete_parameter(usage_of(entry), before.subspan(1), current)
                                 : complete_command(entry.parts, before.subspan(1), current);
    }
  }
  return before.empty() && current.starts_with('-') ? complete_option({}) : names;
}

class CompleteCommand final : public Command {
 public:
  void declare(Parameters& parameters) override { parameters.job_arguments(words_); }

  int execute() override {
    if (words_.empty()) words_.emplace_back();
    const std::string& current = words_.back();
    const Completion completion = complete_command(all_commands(), {words_.data(), words_.size() - 1}, current);
    std::string text = completion.kind + "\n";
    for (const auto& [word, description] : completion.words) {
      if (word.starts_with(current)) text += word + "\t" + description + "\n";
    }
    write_all(STDOUT_FILENO, text, "standard output");
    return exit_done;
  }

 private:
  std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<Command> make_complete_command() { return std::make_unique<CompleteCommand>(); }

}  // namespace weir

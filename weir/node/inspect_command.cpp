#include "weir/node/inspect_command.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>
#include <simdjson.h>

#include "weir/connectors/remote/routing_storage.hpp"
#include "weir/core/text.hpp"
#include "weir/node/loaded_job.hpp"
#include "weir/node/state_sample.hpp"
#include "weir/state/change_log.hpp"
#include "weir/state/checkpoint_folder.hpp"

namespace weir {
namespace {

constexpr std::uint64_t default_entries = 10;

/// One state, across the subtasks that hold a part of it.
struct StoredState {
  const StateDescription* description = nullptr;
  std::vector<std::pair<const TaskSnapshot*, std::uint32_t>> parts;  // each with the state's index there
  bool is_table = false;
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};
using StatesByName = std::map<std::string, StoredState>;
using Operators = std::map<std::string, StatesByName>;

/// Reads every segment, and so throws if one is damaged.
Operators survey(Storage& storage, const Checkpoint& checkpoint) {
  Operators operators;
  for (const TaskSnapshot& task : checkpoint.manifest.tasks) {
    std::vector<StoredState*> states;
    for (const StateDescription& description : task.states) {
      StoredState& state = operators[description.owner][description.name];
      state.description = &description;
      state.parts.emplace_back(&task, states.size());
      states.push_back(&state);
    }
    for (const ListInfo& list : task.lists) {
      states.at(list.state)->entries += list.items.size();
      for (const std::string& item : list.items) states[list.state]->bytes += item.size();
    }
    std::map<std::uint64_t, StoredState*> by_table;
    for (const TableInfo& table : task.tables) {
      StoredState& state = *(by_table[table.id] = states.at(table.state));
      state.is_table = true;
      state.entries += table.entries;
    }
    for (const SegmentInfo& segment : task.segments) {
      read_segment(storage, checkpoint.folder, segment, [&](std::uint64_t table, auto changes) {
        const auto found = by_table.find(table);
        if (found == by_table.end()) return;
        for (const LoggedChange& change : changes) {
          found->second->bytes += change.key.size() + change.value.value_or("").size();
        }
      });
    }
  }
  return operators;
}

std::string describe_run(const Manifest& manifest) {
  std::uint64_t files = 1;
  std::uint64_t bytes = serialize(manifest).size();
  for (const TaskSnapshot& task : manifest.tasks) {
    files += task.segments.size();
    for (const SegmentInfo& segment : task.segments) bytes += segment.bytes;
  }
  return fmt::format("job {}, run {}, checkpoint {}{}\nformat version {}, {} in {}\n{} in, {} out\n", manifest.run.job,
                     manifest.run.id, manifest.checkpoint, manifest.run.finished ? ", finished" : "",
                     checkpoint_format_version, format_bytes(bytes), format_count(files, "file"),
                     format_count(manifest.counters.records_in, "record"), format_count(manifest.counters.records_out));
}

std::string describe_state(const StoredState& state) {
  constexpr std::array scopes{"keyed", "broadcast", "per subtask", "operator", "shared", "commits", "deliveries"};
  const StateDescription& description = *state.description;
  std::string text =
      fmt::format("  {} ({}): {} {}, {}\n", description.name, scopes.at(static_cast<std::size_t>(description.scope)),
                  format_count(state.entries), state.entries == 1 ? "entry" : "entries", format_bytes(state.bytes));
  if (!description.meaning.empty()) text += "    meaning: " + description.meaning + "\n";
  if (description.scope == Scope::keyed && !description.key.empty()) {
    text += "    key: " + describe(description.key) + "\n";
  }
  return text + "    value: " + describe(description.value) + "\n";
}

/// Strings in state may be binary, such as a split's position, and JSON must be UTF-8.
std::string with_binary_escaped(const std::string& json) {
  if (simdjson::validate_utf8(json)) return json;
  std::string escaped;
  for (const unsigned char byte : json) {
    escaped += byte < 0x80 ? std::string(1, static_cast<char>(byte)) : fmt::format("\\u{:04x}", byte);
  }
  return escaped;
}

class InspectCommand final : public Command {
 public:
  void declare(Parameters& parameters) override {
    parameters.text("SAVEPOINT", "DIR", "The folder of a savepoint or checkpoint, or its _metadata file", path_);
    parameters.number("--entries", "Show up to N entries of each state as JSON (default: 10)", entries_,
                      default_entries);
    parameters.text("--operator", "NAME", "Show only this operator", operator_);
    parameters.texts("-D", "KEY=VALUE", "Set an option of S3 or HDFS", options_.definitions);
  }

  int execute() override {
    Settings settings;
    for (const auto& [key, value] : options_.overrides()) settings.set(key, value);
    environment_ = make_routing_environment(settings.stores);
    checkpoint_ = open_checkpoint(environment_->storage(), path_);
    const Operators operators = survey(environment_->storage(), checkpoint_);
    if (!operator_.empty()) check_operator(operators);
    environment_->print(describe_run(checkpoint_.manifest));
    for (const auto& [name, states] : operators) {
      if (!operator_.empty() && name != operator_) continue;
      const std::uint32_t parallelism = states.begin()->second.parts.front().first->parallelism;
      environment_->print(fmt::format("\n{}, parallelism {}\n", name, parallelism));
      for (const auto& [state_name, state] : states) {
        environment_->print(describe_state(state));
        if (entries_) print_entries(state, states.contains(state_name + " runs") && state.is_table);
      }
    }
    return exit_done;
  }

 private:
  void check_operator(const Operators& operators) const {
    if (operators.contains(operator_)) return;
    std::vector<std::string> names;
    for (const auto& [name, states] : operators) names.push_back("'" + name + "'");
    throw_usage("there is no operator '" + operator_ + "' in " + path_ + "; it has " +
                (names.empty() ? "none" : join(names)));
  }

  void print_entries(const StoredState& state, bool has_runs) const {
    const StateDescription& description = *state.description;
    const bool is_sorted = has_runs && description.scope == Scope::overlapping;
    std::uint64_t left = *entries_;
    for (const auto& [task, index] : state.parts) {
      for (const ListInfo& list : task->lists) {
        for (auto item = list.items.begin(); list.state == index && item != list.items.end() && left > 0; ++item) {
          std::string members = fmt::format(R"("subtask":{},"value":)", task->subtask);
          ByteReader in(*item);
          render_stored(description.value, in, members);
          print_entry(members);
          --left;
        }
      }
      for (const StoredEntry& entry : sample_entries(environment_->storage(), checkpoint_.folder, *task, index, left)) {
        print_entry(render_entry(description, entry, is_sorted));
        --left;
      }
      if (description.scope == Scope::broadcast) break;  // The other subtasks hold the same.
    }
  }

  void print_entry(const std::string& members) const {
    if (!members.empty()) environment_->print("    {" + with_binary_escaped(members) + "}\n");
  }

  std::string path_;
  std::optional<std::uint64_t> entries_;
  std::string operator_;
  std::unique_ptr<Environment> environment_;
  JobOptions options_;
  Checkpoint checkpoint_;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace weir

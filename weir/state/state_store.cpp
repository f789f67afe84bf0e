#include "weir/state/state_store.hpp"

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t least_sweep_step = std::size_t{128} << 10U;
// Each step of a sweep leaves a file, so this bounds their number however large the state is.
constexpr std::size_t most_sweep_steps = 512;

}  // namespace

StateStore::StateStore(Setup setup, Storage& storage, IoQueue& io)
    : setup_(std::move(setup)), storage_(storage), log_(storage, io, setup_.folder, setup_.file_prefix) {}

StateStore::State& StateStore::declare(StateDescription description, bool checkpointed) {
  for (const State& other : states_) {
    if (checkpointed && other.checkpointed && other.description.owner == description.owner &&
        other.description.name == description.name) {
      throw_usage("there are two states named '" + description.name + "'; give each its own name");
    }
  }
  return states_.emplace_back(State{.description = std::move(description), .checkpointed = checkpointed});
}

TableFamily& StateStore::declare_tables(StateDescription description, const Type& type) {
  return *(declare(std::move(description), true).family = std::make_unique<TableFamily>(*this, type, true));
}

TableFamily& StateStore::declare_scratch(const Type& type) {
  return *(declare({}, false).family = std::make_unique<TableFamily>(*this, type, false));
}

Column& StateStore::declare_list(StateDescription description, const Type& type, bool checkpointed) {
  return declare(std::move(description), checkpointed).list = Column(type);
}

std::unique_ptr<Table> StateStore::make_table(const Type& type, bool checkpointed) {
  return std::make_unique<Table>(next_table_++, type, checkpointed ? &log_ : nullptr);
}

std::vector<StateDescription> StateStore::descriptions() const {
  std::vector<StateDescription> all;
  for (const State& state : states_) {
    if (state.checkpointed) all.push_back(state.description);
  }
  return all;
}

void StateStore::for_each_table(bool checkpointed_only, FunctionRef<void(Table&)> visit) const {
  for (const State& state : states_) {
    if (!state.family || (checkpointed_only && !state.checkpointed)) continue;
    for (const auto& [space, table] : state.family->tables()) visit(*table);
  }
}

void StateStore::make_room() {
  if (turns_until_check_-- > 0) return;
  std::vector<std::pair<std::size_t, Table*>> tables;
  std::size_t used = 0;
  for_each_table(false, [&](Table& table) {
    const std::size_t bytes = table.tidy();
    used += bytes;
    tables.emplace_back(bytes, &table);
  });
  // Looking costs time in proportion to the tables, of which a window may have thousands.
  turns_until_check_ = tables.size() / 64;
  // The rest is for arrays as they grow and the sorting of a spill, and a few MiB for bytes on their way to disk.
  const std::size_t limit = setup_.memory_budget / 2 - std::min(setup_.memory_budget / 8, std::size_t{4} << 20U);
  if (used <= limit) return;
  std::ranges::stable_sort(tables, std::greater(), [](const auto& entry) { return entry.first; });
  for (const auto& [bytes, table] : tables) {
    if (used <= limit / 2) break;
    if (!table->can_spill()) continue;
    if (!spill_store_) spill_store_ = setup_.make_spill_store();
    table->spill(*spill_store_);
    used -= bytes;
  }
}

std::uint64_t StateStore::bytes_of(std::size_t first, std::size_t end) const {
  std::uint64_t in_memory = 0;
  std::uint64_t entries = 0;
  for (std::size_t index = first; index < end; ++index) {
    if (!states_[index].family) continue;
    for (const auto& [space, table] : states_[index].family->tables()) {
      in_memory += table->memory_bytes();
      entries += table->logged_entries();
    }
  }
  const std::uint64_t bytes_per_entry = log_.bytes() / std::max<std::uint64_t>(log_.entries(), 1);
  return std::max(in_memory, spill_store_ ? entries * bytes_per_entry : 0);
}

std::uint64_t StateStore::logged_entries() const {
  std::uint64_t entries = 0;
  for_each_table(true, [&](Table& table) { entries += table.logged_entries(); });
  return entries;
}

void StateStore::begin_sweep_if_due() {
  constexpr std::uint64_t few_entries = 64;
  const std::uint64_t live_entries = logged_entries();
  // Growth is no reason to sweep: the log is still compact if its dead entries cannot fill an eighth of it.
  const std::uint64_t dead_entries = log_.entries() - live_entries;
  if (dead_entries <= log_.bytes() / 8 / log_.most_entry_bytes()) compact_log_bytes_ = log_.bytes();
  sweeping_ = log_.entries() > 2 * live_entries + (live_entries > 0 ? few_entries : 0) ||
              log_.bytes() > 2 * compact_log_bytes_ + least_sweep_step || log_.files() > 2 * most_sweep_steps;
  if (!sweeping_) return;
  log_.mark_old();
  for_each_table(true, [](Table& table) { table.begin_sweep(); });
}

// The log is compacted by a sweep, which logs the live entries again a little at each checkpoint: as much as changed
// anyway. So a checkpoint's cost follows the changes, and the log stays within a few times the size of the state.
void StateStore::log_and_sweep() {
  if (!sweeping_) begin_sweep_if_due();
  for_each_table(true, [](Table& table) { table.log_changes(); });
  if (!sweeping_) return;
  const std::uint64_t byte_limit = 2 * log_.new_bytes() + std::max(std::min(least_sweep_step, setup_.memory_budget / 8),
                                                                   log_.bytes() / most_sweep_steps);
  sweeping_ = false;
  for_each_table(true, [&](Table& table) { sweeping_ = !table.sweep(byte_limit) || sweeping_; });
  if (sweeping_) return;
  log_.drop_old();
  compact_log_bytes_ = log_.bytes();
}

TaskSnapshot StateStore::describe_state(bool commits_only) const {
  TaskSnapshot snapshot{.subtask = setup_.subtask, .parallelism = setup_.parallelism, .next_table = next_table_};
  for (const State& state : states_) {
    if (!state.checkpointed || (commits_only && state.description.scope != Scope::commits)) continue;
    const auto index = static_cast<std::uint32_t>(snapshot.states.size());
    snapshot.states.push_back(state.description);
    if (state.family) {
      for (const auto& [space, table] : state.family->tables()) {
        snapshot.tables.push_back({table->id(), index, space, table->logged_entries()});
      }
    } else if (!state.list.empty()) {
      ListInfo& list = snapshot.lists.emplace_back(ListInfo{.state = index});
      for (std::size_t i = 0; i < state.list.size(); ++i) {
        ByteWriter item;
        encode(state.list.type(), state.list.at(i), item);
        list.items.push_back(item.take());
      }
    }
  }
  return snapshot;
}

TaskSnapshot StateStore::snapshot() {
  log_and_sweep();
  TaskSnapshot snapshot = describe_state(false);
  snapshot.segments = log_.seal();
  return snapshot;
}

TaskSnapshot StateStore::snapshot_commits() {
  const bool has_deliveries = std::ranges::any_of(
      states_, [](const State& state) { return state.description.scope == Scope::deliveries && !state.list.empty(); });
  return has_deliveries ? snapshot() : describe_state(true);
}

}  // namespace weir

// The half of StateStore that loads a checkpoint, at the same parallelism or another, into the same job or an edit.
#include <algorithm>
#include <map>

#include "weir/state/compatibility.hpp"
#include "weir/state/state_store.hpp"

namespace weir {
namespace {

void decode_state(const StateDescription& stored, bool same_schema, const Type& type, void* value, ByteReader& in) {
  same_schema ? decode(type, value, in) : decode_stored(stored.value, type, value, in);
}

}  // namespace

bool StateStore::takes_from(const TaskSnapshot& old, Scope scope) const {
  switch (scope) {
    case Scope::keyed:
    case Scope::deliveries:
    case Scope::overlapping: return !old.groups().intersection(groups()).empty();
    case Scope::broadcast: return old.subtask == setup_.subtask % old.parallelism;
    case Scope::split: return old.parallelism != setup_.parallelism || old.subtask == setup_.subtask;
    case Scope::commits: return setup_.subtask == 0;
    case Scope::all: break;
  }
  return true;
}

void StateStore::restore(const Checkpoint& checkpoint) {
  restored_checkpoint_ = checkpoint.manifest.checkpoint;
  for (State& state : states_) {
    if (!state.family) restore_lists(checkpoint.manifest, state);
  }
  // If this very subtask wrote into this folder, its log simply goes on, and the next checkpoint is as cheap as any.
  const std::vector<StateDescription> declared = descriptions();
  const auto same = std::ranges::find_if(checkpoint.manifest.tasks, [&](const TaskSnapshot& old) {
    return old.subtask == setup_.subtask && old.parallelism == setup_.parallelism && old.states == declared;
  });
  if (same != checkpoint.manifest.tasks.end() && checkpoint.folder == setup_.folder) {
    next_table_ = std::max(next_table_, same->next_table);
    for_each_table(false, [this](Table& table) { table.continue_from(next_table_++, 0); });
    log_.continue_from(same->segments);
    restore_tables(checkpoint.folder, *same, true);
    // Only the live share counts, or the log could double with each restart.
    compact_log_bytes_ = log_.bytes() / std::max<std::uint64_t>(log_.entries(), 1) * logged_entries();
    return;
  }
  for (const TaskSnapshot& old : checkpoint.manifest.tasks) restore_tables(checkpoint.folder, old, false);
}

void StateStore::restore_lists(const Manifest& manifest, State& state) const {
  const StateDescription& wanted = state.description;
  std::size_t dealt = 0;
  for (const TaskSnapshot& old : manifest.tasks) {
    for (const ListInfo& list : old.lists) {
      const StateDescription& stored = old.states.at(list.state);
      if (!takes_from(old, wanted.scope) || !can_restore(stored, wanted)) continue;
      const bool is_dealt = wanted.scope == Scope::split && old.parallelism != setup_.parallelism;
      for (const std::string& item : list.items) {
        if (is_dealt && dealt++ % setup_.parallelism != setup_.subtask) continue;
        ByteReader in(item);
        decode_stored(stored.value, state.list.type(), state.list.add(), in);
      }
    }
  }
}

void StateStore::restore_tables(const std::string& folder, const TaskSnapshot& old, bool continues_log) {
  struct Target {
    Table* table;
    const StateDescription* stored;
    bool same_schema;
  };
  std::map<std::uint64_t, Target> targets;
  for (const TableInfo& info : old.tables) {
    const StateDescription& stored = old.states.at(info.state);
    const auto state = std::ranges::find_if(states_, [&](const State& candidate) {
      return candidate.family && candidate.checkpointed && can_restore(stored, candidate.description);
    });
    if (state == states_.end() || !takes_from(old, stored.scope)) continue;
    Table& table = state->family->at(info.space);
    if (continues_log) table.continue_from(info.id, info.entries);
    // Growing step by step would touch twice the memory, and fresh memory is most of what a restore costs.
    const GroupRange shared = stored.scope == Scope::keyed ? old.groups().intersection(groups()) : old.groups();
    table.reserve(info.entries * shared.size() / old.groups().size(), setup_.memory_budget / 4);
    targets.emplace(info.id, Target{&table, &stored, stored.value == state->description.value});
  }
  if (targets.empty()) return;

  const GroupRange own_groups = groups();
  std::vector<Address> addresses;
  std::vector<const LoggedChange*> taken;
  for (const SegmentInfo& segment : old.segments) {
    read_segment(storage_, folder, segment, [&](std::uint64_t table, std::span<const LoggedChange> changes) {
      const auto found = targets.find(table);
      if (found == targets.end()) return;
      const Target& target = found->second;
      KeyArena arena;
      addresses.clear();
      taken.clear();
      for (const LoggedChange& change : changes) {
        const Key key = arena.make(change.key);
        if (target.stored->scope == Scope::keyed && !own_groups.contains(key.group())) continue;
        addresses.push_back({key, change.sub});
        taken.push_back(&change);
      }
      const Type& type = target.table->values().type();
      target.table->replay(addresses, taken, continues_log, [&](void* value, ByteReader& in) {
        decode_state(*target.stored, target.same_schema, type, value, in);
      });
      make_room();
    });
  }
}

}  // namespace weir

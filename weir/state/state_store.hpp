// All state of one subtask: it keeps the tables within the memory budget, and takes and restores snapshots.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "weir/core/io_queue.hpp"
#include "weir/state/change_log.hpp"
#include "weir/state/spill_store.hpp"
#include "weir/state/state.hpp"

namespace weir {

class StateStore {
 public:
  struct Setup {
    std::uint32_t subtask = 0;
    std::uint32_t parallelism = 1;
    std::size_t memory_budget = 0;
    std::string folder;       // for segments
    std::string file_prefix;  // unlike that of any other subtask or attempt
    SpillStoreFactory make_spill_store;
  };

  StateStore(Setup setup, Storage& storage, IoQueue& io);

  /// The checkpointed states that the operators have declared.
  std::vector<StateDescription> descriptions() const;

  /// Loads this subtask's share of every declared state that the checkpoint has in a compatible form.
  void restore(const Checkpoint& checkpoint);
  /// Logs what has changed. The snapshot is durable once the I/O posted so far is done.
  TaskSnapshot snapshot();
  /// What the final checkpoint of a finished job holds: only the pending commits, unless deliveries need their tables.
  TaskSnapshot snapshot_commits();
  /// Spills if memory is short. No operator may hold a slot.
  void make_room();

  /// How many states have been declared.
  std::size_t size() const { return states_.size(); }
  /// An estimate for the states [first, end): what they take in memory, or in the log if they have spilled.
  std::uint64_t bytes_of(std::size_t first, std::size_t end) const;

  // For StateRegistry and TableFamily.
  TableFamily& declare_tables(StateDescription description, const Type& type);
  TableFamily& declare_scratch(const Type& type);
  Column& declare_list(StateDescription description, const Type& type, bool checkpointed);
  std::unique_ptr<Table> make_table(const Type& type, bool checkpointed);
  const Setup& setup() const { return setup_; }
  GroupRange groups() const { return GroupRange::of_subtask(setup_.subtask, setup_.parallelism); }
  std::uint64_t restored_checkpoint() const { return restored_checkpoint_; }

 private:
  struct State {
    StateDescription description;
    bool checkpointed = true;
    std::unique_ptr<TableFamily> family;  // or else it is a list
    Column list;
  };

  State& declare(StateDescription description, bool checkpointed);
  void for_each_table(bool checkpointed_only, FunctionRef<void(Table&)> visit) const;
  TaskSnapshot describe_state(bool commits_only) const;
  std::uint64_t logged_entries() const;
  void begin_sweep_if_due();
  void log_and_sweep();

  void restore_lists(const Manifest& manifest, State& state) const;
  void restore_tables(const std::string& folder, const TaskSnapshot& old, bool continues_log);
  bool takes_from(const TaskSnapshot& old, Scope scope) const;

  Setup setup_;
  Storage& storage_;
  ChangeLog log_;
  std::unique_ptr<SpillStore> spill_store_;
  std::deque<State> states_;
  std::uint64_t next_table_ = 0;
  std::uint64_t restored_checkpoint_ = 0;

  bool sweeping_ = false;
  std::uint64_t compact_log_bytes_ = 0;  // the log's size when it last held little but live entries
  std::size_t turns_until_check_ = 0;
};

}  // namespace weir

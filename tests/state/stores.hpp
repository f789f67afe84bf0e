// The state stores of one operator's subtasks on a simulated disk, which tests checkpoint, crash and rescale.
#pragma once

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "tests/core/fixtures.hpp"
#include "weir/state/checkpoint_folder.hpp"
#include "weir/state/state_store.hpp"
#include "weir/testkit/memory_spill_store.hpp"
#include "weir/testkit/simulated_storage.hpp"

namespace weir::test {

inline constexpr std::size_t tiny_budget = std::size_t{8} << 10U;
inline constexpr std::size_t ample_budget = std::size_t{1} << 30U;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  template <class T>
  T below(T limit) {
    return static_cast<T>(random_() % static_cast<std::uint64_t>(limit));
  }
  bool one_in(int count) { return below(count) == 0; }

 private:
  std::mt19937_64 random_;
};

/// The empty key, then short ones, long ones and ones too long for LMDB, which differ only at their end.
inline std::string key_text(int number) {
  if (number == 0) return {};
  return std::string(number % 7 == 0 ? 600 : number % 3 == 0 ? 30 : 0, 'k') + std::to_string(number);
}

/// The key is valid until the next call.
inline Key key_of(const std::string& text) {
  static KeyArena arena;
  arena.clear();
  return arena.make(text);
}

/// A checkpoint folder on a disk that outlives any crash.
struct Disk {
  explicit Disk(std::uint64_t seed = 1, std::uint32_t retained = 1)
      : storage(seed), folder(environment, path, retained) {}

  std::string path = "/checkpoints";
  SimulatedStorage storage;
  ManualEnvironment environment{storage};
  CheckpointFolder folder;
  int attempts = 0;
};

/// `States` declares its state in a constructor that takes a StateRegistry, and may have an open().
template <class States>
class Stores {
 public:
  Stores(Disk& disk, std::size_t budget, std::uint32_t parallelism = 1,
         SpillStoreFactory spill = make_memory_spill_store)
      : disk_(disk), budget_(budget), spill_(std::move(spill)) {
    start(parallelism);
  }

  std::uint32_t parallelism() const { return static_cast<std::uint32_t>(subtasks_.size()); }
  States& operator[](std::size_t subtask) { return subtasks_.at(subtask)->states; }
  States& owner_of(const std::string& key) { return (*this)[subtask_of_group(key_of(key).group(), parallelism())]; }
  const Manifest& latest() const { return latest_; }
  std::vector<StateDescription> descriptions() const { return subtasks_[0]->store.descriptions(); }

  void make_room() {
    for (const auto& subtask : subtasks_) subtask->store.make_room();
  }

  void checkpoint() {
    Manifest manifest{.checkpoint = latest_.checkpoint + 1};
    for (const auto& subtask : subtasks_) manifest.tasks.push_back(subtask->store.snapshot());
    disk_.environment.run_works();
    for (const auto& subtask : subtasks_) subtask->io.poll();
    disk_.folder.publish(manifest);
    disk_.folder.clean_up(manifest, latest_, attempt_);
    latest_ = std::move(manifest);
  }

  /// Cuts the power, and goes on from the latest checkpoint.
  void crash(std::uint32_t parallelism) {
    disk_.environment.run_works();
    disk_.storage.power_cut(Key::fold(static_cast<std::uint64_t>(disk_.attempts), 0x9e3779b97f4a7c15));
    start(parallelism);
  }

  /// Mostly nothing; at times a checkpoint, which saves `model`, or a crash, which brings the saved one back.
  template <class Model>
  void disturb(Dice& dice, Model& model, Model& saved) {
    if (dice.one_in(3)) make_room();
    if (dice.one_in(40)) {
      checkpoint();
      saved = model;
    }
    if (dice.one_in(300)) {
      crash(dice.one_in(2) ? parallelism() : 1 + dice.below(4U));
      model = saved;
    }
  }

  /// The sum of a field of the latest checkpoint's segments.
  std::uint64_t logged(std::uint64_t SegmentInfo::*field) const {
    std::uint64_t sum = 0;
    for (const TaskSnapshot& task : latest_.tasks) {
      for (const SegmentInfo& segment : task.segments) sum += segment.*field;
    }
    return sum;
  }

 private:
  struct Subtask {
    Subtask(Disk& disk, StateStore::Setup setup)
        : io(disk.environment, [] {}), store(std::move(setup), disk.storage, io), states(registry) {}

    IoQueue io;
    StateStore store;
    StateRegistry registry{store, {.owner = "operator"}};
    States states;
  };

  void start(std::uint32_t parallelism) {
    subtasks_.clear();
    attempt_ = "attempt" + std::to_string(++disk_.attempts) + "-";
    const Checkpoint checkpoint = disk_.folder.load().value_or(Checkpoint{disk_.path});
    latest_ = checkpoint.manifest;
    for (std::uint32_t index = 0; index < parallelism; ++index) {
      const std::string prefix = std::string(segment_prefix) + attempt_ + std::to_string(index) + "-";
      Subtask& subtask = *subtasks_.emplace_back(
          std::make_unique<Subtask>(disk_, StateStore::Setup{index, parallelism, budget_, disk_.path, prefix, spill_}));
      subtask.store.restore(checkpoint);
      if constexpr (requires { subtask.states.open(); }) subtask.states.open();
    }
  }

  Disk& disk_;
  std::size_t budget_;
  SpillStoreFactory spill_;
  std::string attempt_;
  Manifest latest_;
  std::vector<std::unique_ptr<Subtask>> subtasks_;
};

/// One table of values.
template <Record T>
struct Values {
  explicit Values(StateRegistry& registry) : table(registry.table("values", type_of<T>())) {}

  T& operator[](int number) { return table.value<T>(table.change(key_of(std::to_string(number)))); }
  void erase(int number) { table.erase(table.find(key_of(std::to_string(number)))); }

  Table& table;
};

}  // namespace weir::test

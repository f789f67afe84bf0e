// The part of a source's subtask that is particular to a watched folder: it lists the files again and again, knows
// which it has had, and says for how long the folder holds time back.
//
// A subtask that has read all of its files must not go idle at once, or another input, or another subtask's file, would
// make its next file late. So it follows the others' watermark instead, each time that a listing has shown it to have
// no earlier file.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "weir/core/function_ref.hpp"
#include "weir/operators/operator.hpp"
#include "weir/operators/split_state.hpp"

namespace weir {

/// The source keeps the splits, each at a place. `is_resting` says that it has read them all and is not idle yet.
class FolderWatch {
 public:
  using StateAt = FunctionRef<SplitState&(std::size_t place)>;

  /// Unless it `holds_time`, nothing can come too late, and the folder is idle as soon as it has been read.
  FolderWatch(const OperatorContext& context, const SourceTraits& traits, bool holds_time);

  /// This subtask's splits, given what all subtasks stored.
  std::vector<SplitState> restore(std::span<const SplitState> stored);
  /// Gives the new splits, and perhaps a finished one without an id that brings the others' watermark. Takes the id off
  /// finished splits that are gone or replaced. Throws if one has changed, since nothing would read that.
  std::vector<SplitState> discover(StateAt state_at, bool has_read_all);

  void note_place(const SplitState& state, std::size_t place);
  void forget_places() { places_.clear(); }
  std::size_t known_files() const { return places_.size(); }
  /// A file has been read to its end.
  void note_end(Timestamp watermark);

  /// The folder has not been silent for long enough to be idle.
  bool awaits_files() const;
  bool should_discover(bool is_resting) const;
  /// When the last two should be asked again.
  Instant next_look(bool is_resting) const;

 private:
  Instant now() const { return subtask_.environment.steady_now(); }
  std::vector<Split> list();
  bool owns(const Split& split) const;
  void forget_all_but(std::span<const Split> listed, StateAt state_at);
  void reach(Timestamp watermark);
  /// The highest that any subtask has reached.
  Timestamp folder_watermark() const;

  const SubtaskContext& subtask_;
  const Source& source_;
  const SourceTraits& traits_;
  bool holds_time_;
  Monitor monitor_;
  std::string topic_;

  std::unordered_map<std::string, std::size_t> places_;  // by id
  Instant next_listing_ = never;
  Instant last_file_ = now();           // of any subtask
  Timestamp reached_ = start_of_time;   // by this subtask
  Timestamp followed_ = start_of_time;  // the folder's watermark before the last listing
};

}  // namespace weir

// Combines the watermarks of several inputs: the splits of a source subtask, or the channels into a subtask.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "weir/core/batch.hpp"

namespace weir {

/// The result is the least watermark of the active inputs. With none active it is the highest that any has reached,
/// so it does not depend on the order in which they fell silent. It never goes back.
class WatermarkMerger {
 public:
  /// Adds an active input and returns its index.
  std::size_t add(Timestamp watermark = start_of_time);

  Timestamp watermark(std::size_t input) const { return inputs_[input].watermark; }
  /// An input that is idle or has ended holds nothing back.
  void set_active(std::size_t input, bool active);
  bool is_active(std::size_t input) const { return inputs_[input].active; }
  bool any_active() const { return active_ > 0; }

  /// Turns the marks of a batch from `input` into those of the result, dropping the ones that do not move it.
  void merge(std::size_t input, std::vector<Mark>& marks);
  /// The result, if it has risen since it was last given out.
  std::optional<Timestamp> poll();
  /// The result as it was last given out.
  Timestamp given() const { return given_; }

 private:
  struct Input {
    Timestamp watermark;
    bool active;
  };

  void update(std::size_t input);

  std::vector<Input> inputs_;
  std::vector<Timestamp> least_;  // a tournament tree: node i holds the least of nodes 2i and 2i + 1
  std::size_t active_ = 0;
  Timestamp highest_ = start_of_time;
  Timestamp given_ = start_of_time;
};

}  // namespace weir

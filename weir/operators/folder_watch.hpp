// The watermark of a watched folder, whose files are dealt out among subtasks. A subtask that has read all of its own
// must not go idle at once, or another input, or another subtask's file, would make its next file late. So it follows
// the others' watermark instead, each time that a listing has shown it to have no earlier file.
#pragma once

#include <algorithm>
#include <string>

#include "weir/core/encoding.hpp"
#include "weir/core/monitor.hpp"

namespace weir {

class FolderWatch {
 public:
  /// How often a subtask without files looks at the others.
  static constexpr Duration look_interval{250};

  explicit FolderWatch(Monitor monitor) : monitor_(std::move(monitor)), topic_("watermark of " + monitor_.owner()) {}

  /// A file of this subtask has ended with this watermark.
  void reach(Timestamp watermark) {
    if (watermark > reached_) monitor_.post(topic_, to_bytes(reached_ = watermark));
  }
  Timestamp reached() const { return reached_; }

  /// The highest that any subtask has reached.
  Timestamp of_folder() const {
    Timestamp highest = reached_;
    for (const std::string& post : monitor_.posts(topic_)) highest = std::max(highest, from_bytes<Timestamp>(post));
    return highest;
  }

 private:
  Monitor monitor_;
  std::string topic_;
  Timestamp reached_ = start_of_time;
};

}  // namespace weir

// Numbers that an operator has never given out for any of its keys, also not before a restore or a rescale.
#pragma once

#include <algorithm>
#include <cstdint>

#include "weir/state/state.hpp"

namespace weir {

class SerialNumbers {
 public:
  explicit SerialNumbers(StateRegistry& registry)
      : stored_(registry.list("serial number", type_of<std::int64_t>(), Scope::overlapping)) {}

  std::int64_t next() {
    if (stored_.size() != 1) {
      std::int64_t highest = 0;
      for (const std::int64_t restored : stored_.as<std::int64_t>()) highest = std::max(highest, restored);
      stored_.clear();
      stored_.emplace<std::int64_t>(highest);
    }
    return ++stored_.as<std::int64_t>()[0];
  }

 private:
  Column& stored_;
};

}  // namespace weir

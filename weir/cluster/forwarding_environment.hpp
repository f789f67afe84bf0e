// The base of an Environment that differs from another in a few members.
#pragma once

#include <utility>

#include "weir/core/environment.hpp"

namespace weir {

class ForwardingEnvironment : public Environment {
 public:
  explicit ForwardingEnvironment(Environment& base) : base_(base) {}

  Timestamp now() override { return base_.now(); }
  Instant steady_now() override { return base_.steady_now(); }
  std::uint64_t random() override { return base_.random(); }
  Storage& storage() override { return base_.storage(); }
  void run_blocking(std::function<void()> work) override { base_.run_blocking(std::move(work)); }
  void print(std::string_view lines) override { base_.print(lines); }
  void log(const std::string& event) override { base_.log(event); }
  void warn(const std::string& event) override { base_.warn(event); }
  void reach(std::string_view step) override { base_.reach(step); }

 private:
  Environment& base_;
};

}  // namespace weir

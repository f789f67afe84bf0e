// The source through which a Harness feeds a job.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "weir/operators/source.hpp"

namespace weir {

struct TestInputOptions {
  bool has_timestamps = false;  // every record is pushed with its time, and watermarks are pushed too
  bool bounded = false;         // if all inputs are, the job runs in batch mode unless an option says otherwise
};

namespace detail {

/// All that has been pushed, which a reader may go through again.
struct Script {
  std::string name;
  TestInputOptions options;
  Batch items;
  bool has_ended = false;
  std::function<void()> wake_reader;
  std::function<void()> run_job;

  void changed() const;
};

std::shared_ptr<const Source> make_script_source(std::shared_ptr<Script> script);

}  // namespace detail

/// Each call runs the job until it has nothing more to do, unless the Harness holds it back.
template <Record T>
class TestInput {
 public:
  using Row = T;

  explicit TestInput(std::shared_ptr<detail::Script> script) : script_(std::move(script)) {}

  void push(T record) const {
    script_->items.rows.emplace<T>(std::move(record));
    script_->changed();
  }
  void push(T record, Timestamp time) const {
    script_->items.times.push_back(time);
    push(std::move(record));
  }
  void watermark(Timestamp time) const {
    script_->items.add_mark(time);
    script_->changed();
  }
  void end() const {
    script_->has_ended = true;
    script_->changed();
  }

  std::shared_ptr<const Source> make_source() const { return detail::make_script_source(script_); }

 private:
  std::shared_ptr<detail::Script> script_;
};

}  // namespace weir

// What a process function sees of its operator: the current key and time, timers and outputs.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "weir/operators/output.hpp"

namespace weir {

/// How long state lives after it was written. Expired state is never seen, and its space is freed.
struct TimeToLive {
  Duration duration{0};  // zero: for ever
  TimeDomain domain = TimeDomain::processing;
};

/// The untyped side of Context and of the state handles.
class ProcessScope {
 public:
  virtual ~ProcessScope() = default;

  /// The scope that state handles attach to while the runtime copies a process function for a subtask; else null.
  static ProcessScope* binding();

  /// Throws outside the callbacks that have a key.
  const Key& key() const {
    if (key_ == nullptr) throw_no_key();
    return *key_;
  }
  Timestamp timestamp() const { return timestamp_; }
  virtual Timestamp current_watermark() const = 0;
  virtual OperatorContext& operator_context() const = 0;
  virtual Column& main_output() = 0;
  /// Null if the job does not read that side output.
  virtual Column* side_output(const std::string& name, const Type& type) = 0;
  virtual void set_timer(TimeDomain domain, Timestamp time) = 0;
  virtual void delete_timer(TimeDomain domain, Timestamp time) = 0;

  /// Declares keyed state. `purge` removes what has expired for the current key.
  virtual Table& keyed_table(const std::string& name, const Type& type, const std::string& kind, TimeToLive ttl,
                             std::function<void()> purge) = 0;
  /// Declares state that belongs to the subtask.
  virtual Column& operator_list(const std::string& name, const Type& type) = 0;
  /// The time at which a write to the state of this name expires; the purge is arranged too.
  virtual Timestamp expiry(const std::string& name, TimeToLive ttl) = 0;
  /// What has an expiry at or before this is gone.
  virtual Timestamp expired_through(TimeToLive ttl) const = 0;
  /// Throws unless a broadcast record is being processed.
  virtual void check_broadcast_write(const std::string& name) const = 0;

 protected:
  void enter(const Key* key, Timestamp timestamp) {
    key_ = key;
    timestamp_ = timestamp;
  }

 private:
  [[noreturn]] static void throw_no_key();

  const Key* key_ = nullptr;
  Timestamp timestamp_;
};

template <Record Out>
class Context : public Collector<Out> {
 public:
  explicit Context(ProcessScope& scope) : Collector<Out>(scope.main_output()), scope_(scope) {}

  using Collector<Out>::emit;
  template <Record T>
  void emit(const SideOutput<T>& output, std::type_identity_t<T> record) {
    if (Column* rows = scope_.side_output(output.name, type_of<T>())) rows->emplace<T>(std::move(record));
  }

  /// Of the current record or timer. What is emitted gets it too.
  Timestamp timestamp() const { return scope_.timestamp(); }
  Timestamp watermark() const { return scope_.current_watermark(); }
  Timestamp now() const { return scope_.operator_context().environment().now(); }
  std::uint32_t subtask() const { return scope_.operator_context().subtask().subtask; }
  std::uint32_t parallelism() const { return scope_.operator_context().subtask().parallelism; }

  /// Calls on_timer() for this key once the watermark reaches `time`. Setting the same time twice sets one timer.
  void set_timer(Timestamp time) { scope_.set_timer(TimeDomain::event, time); }
  void delete_timer(Timestamp time) { scope_.delete_timer(TimeDomain::event, time); }
  /// Calls on_processing_timer() for this key once the wall clock reaches `time`, or the input ends.
  void set_processing_timer(Timestamp time) { scope_.set_timer(TimeDomain::processing, time); }
  void delete_processing_timer(Timestamp time) { scope_.delete_timer(TimeDomain::processing, time); }

 private:
  ProcessScope& scope_;
};

}  // namespace weir

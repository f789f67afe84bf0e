#include "weir/operators/process_operator.hpp"

#include <algorithm>
#include <map>

#include "weir/operators/per_record_operator.hpp"

namespace weir {
namespace {

thread_local ProcessScope* scope_being_bound = nullptr;

/// A user's timer has the tag 0. One that purges expired state has that state's.
std::int64_t purge_tag(const std::string& state) { return static_cast<std::int64_t>(checksum(state) | 1U); }

class ProcessOperator final : public PerRecordOperator, public ProcessScope {
 public:
  ProcessOperator(OperatorContext& context, const std::function<std::unique_ptr<ProcessFunction>()>& copy_function,
                  bool has_broadcast_input)
      : PerRecordOperator(context, TimeSource::input), has_broadcast_input_(has_broadcast_input) {
    scope_being_bound = this;
    const std::unique_ptr<ProcessScope*, void (*)(ProcessScope**)> unbind(
        &scope_being_bound, [](ProcessScope** scope) { *scope = nullptr; });
    function_ = copy_function();
    if (function_->handles_end()) ended_ = &context.state().list("ended", type_of<GroupRange>(), Scope::all);
  }

  void open() override {
    PerRecordOperator::open();
    if (ended_ != nullptr) recall_end();
    function_->open();
  }

 private:
  void on_record(Batch& batch, std::size_t row) override {
    if (ended_ != nullptr && !ended_->empty()) ended_->clear();
    in_broadcast_ = has_broadcast_input_ && batch.input == 1;
    enter(batch.keys.empty() ? nullptr : &batch.keys[row], batch.times[row]);
    function_->on_record(batch.input, batch.rows.at(row), *this);
    output().stamp(batch.times[row], batch.origins.empty() ? 0 : batch.origins[row]);
    in_broadcast_ = false;
  }

  void on_timer(TimeDomain domain, const Key& key, const Timer& timer) override {
    // What a processing-time timer emits is stamped so that it is not late.
    const Timestamp stamp = domain == TimeDomain::event ? timer.time : saturating_add(watermark(), Duration{1});
    enter(&key, stamp);
    if (timer.tag == 0) {
      function_->on_timer(domain, *this, timer.time);
    } else if (const auto purge = purges_.find(timer.tag); purge != purges_.end()) {
      purge->second();
    }
    output().stamp(stamp, key.hash());
  }

  void prefetch(std::span<const Key> keys) override {
    for (Table* table : keyed_tables_) table->prefetch(keys);
  }

  /// A checkpoint can fall between this operator's end and the job's, and the end then comes again. What on_end emits
  /// is exactly once all the same: the subtask's own state goes with it, and it runs again only if there is more.
  void on_drained() override {
    if (ended_ == nullptr) return;
    if (ended_->empty()) {
      enter(nullptr, end_of_time);
      function_->on_end(*this);
      output().stamp(end_of_time, 0);
      ended_->emplace<GroupRange>(context().state().groups());
    }
    for (Column* list : operator_lists_) list->clear();
  }

  /// Leaves this subtask's own groups in `ended_` if all that it took over had ended, and else nothing.
  void recall_end() {
    const GroupRange own = context().state().groups();
    std::uint32_t covered = 0;
    for (const GroupRange& groups : ended_->as<GroupRange>()) covered += groups.intersection(own).size();
    ended_->clear();
    if (covered == own.size() && std::ranges::all_of(operator_lists_, &Column::empty)) ended_->emplace<GroupRange>(own);
  }

  Timestamp current_watermark() const override { return watermark(); }
  OperatorContext& operator_context() const override { return context(); }
  Column& main_output() override { return output().rows(); }

  Column* side_output(const std::string& name, const Type& type) override {
    const Node& node = context().node();
    const std::size_t port = node.find_port(name);
    if (port == node.ports.size()) return nullptr;
    if (node.ports[port].type != &type && node.ports[port].type->name != type.name) {
      throw_permanent("the side output '" + name + "' is read as " + node.ports[port].type->name + " but gets " +
                      type.name);
    }
    return &output().rows(port);
  }

  void set_timer(TimeDomain domain, Timestamp time) override {
    const bool is_event = domain == TimeDomain::event;
    if (!function_->handles_timers(domain)) {
      throw_permanent(std::string("it sets a timer but has no ") + (is_event ? "on_timer" : "on_processing_timer") +
                      "(weir::Timestamp, weir::Context<...>&)");
    }
    if (is_event && !context().node().timed_input) {
      throw_permanent("set_timer needs a stream with .event_time(...); for the wall clock, use set_processing_timer");
    }
    PerRecordOperator::set_timer(domain, key(), {time});
  }

  void delete_timer(TimeDomain domain, Timestamp time) override { erase_timer(domain, key(), {time}); }

  Table& keyed_table(const std::string& name, const Type& type, const std::string& kind, TimeToLive ttl,
                     std::function<void()> purge) override {
    if (context().node().key_type == nullptr) throw_usage("the state '" + name + "' is kept by key: add key_by(...)");
    std::string meaning = kind;
    if (ttl.duration > Duration::zero()) {
      if (ttl.domain == TimeDomain::event && !context().node().timed_input) {
        throw_usage("the state '" + name + "' expires in event time, which needs a stream with .event_time(...)");
      }
      meaning += ttl.domain == TimeDomain::event ? " that expires in event time" : " that expires";
      purges_[purge_tag(name)] = std::move(purge);
    }
    return *keyed_tables_.emplace_back(&context().state().table(name, type, Scope::keyed, meaning));
  }

  Column& operator_list(const std::string& name, const Type& type) override {
    return *operator_lists_.emplace_back(&context().state().list(name, type, Scope::split));
  }

  Timestamp expiry(const std::string& name, TimeToLive ttl) override {
    const Timestamp expiry = saturating_add(expired_through(ttl), ttl.duration);
    // Writes that are close in time share one purge.
    const std::int64_t step = ttl.duration.count() / 2 + 1;
    const Timestamp purge_at = saturating_add(expiry, Duration{step - floor_mod(to_millis(expiry), step)});
    PerRecordOperator::set_timer(ttl.domain, key(), {purge_at, purge_tag(name)});
    return expiry;
  }

  Timestamp expired_through(TimeToLive ttl) const override {
    return ttl.domain == TimeDomain::event ? timestamp() : context().environment().now();
  }

  void check_broadcast_write(const std::string& name) const override {
    if (!in_broadcast_) throw_permanent("the broadcast state '" + name + "' can change only in on_broadcast");
  }

  bool has_broadcast_input_;
  bool in_broadcast_ = false;
  std::vector<Table*> keyed_tables_;
  std::vector<Column*> operator_lists_;
  Column* ended_ = nullptr;  // if the function has an on_end
  std::map<std::int64_t, std::function<void()>> purges_;
  std::unique_ptr<ProcessFunction> function_;
};

}  // namespace

ProcessScope* ProcessScope::binding() { return scope_being_bound; }

void ProcessScope::throw_no_key() {
  throw_permanent("keyed state and timers need a key: use them after key_by(...), for a keyed record or a timer");
}

OperatorFactory process_operator(std::function<std::unique_ptr<ProcessFunction>()> copy_function,
                                 bool has_broadcast_input) {
  return [copy_function = std::move(copy_function), has_broadcast_input](OperatorContext& context) {
    return std::make_unique<ProcessOperator>(context, copy_function, has_broadcast_input);
  };
}

}  // namespace weir

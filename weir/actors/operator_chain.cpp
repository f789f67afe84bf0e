#include "weir/actors/operator_chain.hpp"

#include <algorithm>
#include <deque>
#include <ranges>

#include "weir/actors/meters.hpp"
#include "weir/core/operator_scope.hpp"

namespace weir {
namespace {

/// An error that names its operator already.
class OperatorError : public Error {
 public:
  explicit OperatorError(const Error& error) : Error(error) {}
};

template <class Action>
auto on_behalf_of(const Node& node, const Action& action, const char* part = "") {
  try {
    return action();
  } catch (const OperatorError&) {
    throw;
  } catch (...) {
    throw OperatorError(current_error(std::string(part) + "operator '" + node.name + "'"));
  }
}

StateRegistry registry_for(const Node& node, StateStore& store) {
  return {store,
          {.owner = node.state_owner,
           .meaning = node.meaning,
           .key = node.key_type != nullptr ? schema_of(*node.key_type) : Schema(),
           .owner_is_numbered = node.is_numbered}};
}

}  // namespace

class OperatorChain::Stage final : public OperatorContext {
 public:
  /// Leads to a later stage, or else along one of the task's output edges.
  struct Link {
    const Edge* edge;
    const Node* receiver;
    BatchFunction extract_keys;
    Stage* stage;
    std::size_t output;
  };

  Stage(OperatorChain& chain, const Node& node)
      : OperatorContext(chain.surroundings_.subtask, node, registry_for(node, chain.surroundings_.store)),
        chain_(chain),
        links_by_port_(node.ports.size()),
        meter_(node),
        first_state_(chain.surroundings_.store.size()) {
    operator_ = within([&] { return node.make(*this); });
    end_state_ = chain.surroundings_.store.size();
  }

  void link(const Edge& edge, const Node& receiver, Stage* stage, std::size_t output) {
    links_by_port_[edge.port].push_back({&edge, &receiver, edge.extract_keys, stage, output});
  }
  void push(Element element) { queue_.push_back(std::move(element)); }
  void on_snapshot() { is_past_barrier_ = false; }
  Instant wake_time() const { return may_wake() ? wake_at_ : never; }

  template <class Call>
  void call(const Call& call) {
    within([&] { call(*operator_); });
  }

  Status step(Instant now) {
    const Counters before = subtask().counters;
    const Status status = within([&] { return take_turn(now); });
    if (status == Status::worked) meter_.on_step(before, subtask().counters);
    return status;
  }

  OperatorMeter& meter() { return meter_; }

  OperatorVitals measure(Instant::duration interval) {
    OperatorVitals vitals = meter_.read(interval);
    vitals.state_bytes = chain_.surroundings_.store.bytes_of(first_state_, end_state_);
    call([&](const Operator& op) { op.add_vitals(vitals); });
    if (has_ended_) vitals.watermark = end_of_time;
    return vitals;
  }

  bool drain() {
    if (!operator_->is_draining()) return false;
    chain_.last_active_ = this;
    call([&](Operator& op) {
      op.drain();
      chain_.surroundings_.store.make_room();
    });
    if (!operator_->is_draining()) passing_ = EndOfInput{};
    return true;
  }

 private:
  template <class Action>
  std::invoke_result_t<Action> within(const Action& action) {
    const OperatorScope::Entered entered(scope_);
    return on_behalf_of(node(), action);
  }

  Status take_turn(Instant now) {
    // A source always has work, and is at a clean point between any two steps.
    const bool is_interrupted = node().source && (is_past_barrier_ || passing_ || !queue_.empty());
    const bool is_idle = (input_is_idle_ && operator_->may_go_idle()) || operator_->is_starved();
    const bool wakes_output = output_is_idle_ && !is_idle;  // before it emits, or its marks would not count
    if (!is_interrupted && !wakes_output && operator_->has_work() && !(node().source && is_due(now))) {
      operator_->work();
    } else if (output_is_idle_ != is_idle) {
      send_control(Idleness{output_is_idle_ = !output_is_idle_});
    } else if (passing_ && operator_->is_settled()) {
      pass_on(*std::exchange(passing_, std::nullopt));
    } else if (is_due(now) && !is_interrupted) {
      *is_rung_ = false;
      if (wake_at_ <= now) wake_at_ = never;
      operator_->on_wake();
    } else if (passing_ || queue_.empty()) {
      return passing_ ? Status::waiting : Status::drained;
    } else if (std::holds_alternative<Batch>(queue_.front()) && !accepts_input()) {
      return Status::waiting;
    } else {
      Element element = std::move(queue_.front());
      queue_.pop_front();
      deliver(std::move(element));
    }
    if (node().stateful) chain_.surroundings_.store.make_room();
    return Status::worked;
  }

  bool accepts_input() const {
    return operator_->accepts_input() || (node().sink && passed_checkpoint_ < chain_.urgent_checkpoint_);
  }

  bool may_wake() const { return !is_past_barrier_ && !has_ended_; }
  bool is_due(Instant now) const { return may_wake() && (wake_at_ <= now || *is_rung_); }

  void deliver(Element element) {
    if (auto* batch = std::get_if<Batch>(&element)) {
      meter_.on_input(*batch);
      return operator_->on_batch(std::move(*batch));
    }
    if (const auto* quiet = std::get_if<InputQuiet>(&element)) return operator_->on_input_quiet(quiet->input);
    if (const auto* barrier = std::get_if<Barrier>(&element)) operator_->on_barrier(*barrier);
    if (const auto* idleness = std::get_if<Idleness>(&element)) operator_->on_idle(idleness->idle);
    if (std::holds_alternative<EndOfInput>(element)) {
      operator_->on_end();
      if (operator_->is_draining()) return;
    }
    passing_ = std::move(element);
  }

  void pass_on(const Element& control) {
    if (const auto* barrier = std::get_if<Barrier>(&control)) {
      is_past_barrier_ = true;
      passed_checkpoint_ = barrier->checkpoint;
      ++chain_.past_barrier_;
      chain_.barrier_ = *barrier;
      send_control(*barrier);
    } else if (const auto* idleness = std::get_if<Idleness>(&control)) {
      input_is_idle_ = idleness->idle;
    } else {
      has_ended_ = true;
      ++chain_.ended_;
      send_control(EndOfInput{});
    }
  }

  template <class Control>
  void send_control(const Control& control) {
    // In batch mode every input ends, and operators rely on a quiet one having done so.
    if constexpr (std::is_same_v<Control, Idleness>) {
      if (subtask().batch_mode) return;
    }
    for (const Link& link : std::views::join(links_by_port_)) {
      link.stage != nullptr ? link.stage->push(control)
                            : chain_.surroundings_.outputs.send_control(link.output, control);
    }
  }

  void emit(Batch batch, std::size_t port) override {
    const bool is_timed = node().ports.at(port).timed;
    if (!is_timed) {
      batch.times.clear();
      batch.marks.clear();
    } else if (batch.times.size() != batch.size() && !node().is_helper) {
      throw_permanent("it emitted a batch without a timestamp for each row, on a stream that has timestamps");
    }
    if (subtask().tracks_origins) batch.origins.resize(batch.size());
    meter_.on_output(batch, port);
    std::vector<Link>& links = links_by_port_[port];
    if (links.empty()) return;
    for (Link& link : std::span(links).first(links.size() - 1)) send(link, batch.copy());
    send(links.back(), std::move(batch));
  }

  void send(Link& link, Batch batch) {
    if (!node().is_helper) batch.input = link.edge->input;
    on_behalf_of(
        *link.receiver,
        [&] {
          if (link.extract_keys && batch.size() > 0) link.extract_keys(batch);
          link.stage != nullptr ? link.stage->push(std::move(batch))
                                : chain_.surroundings_.outputs.send(link.output, std::move(batch));
        },
        "the key or partitioning of ");
  }

  void wake_at(Instant time) override { wake_at_ = time; }
  std::function<void()> waker() override {
    return [is_rung = is_rung_, doorbell = chain_.surroundings_.doorbell] {
      *is_rung = true;
      doorbell->ring();
    };
  }
  void set_idle(bool idle) override { send_control(Idleness{idle}); }
  void finish() override { push(EndOfInput{}); }

  OperatorChain& chain_;
  std::vector<std::vector<Link>> links_by_port_;
  OperatorScope scope_{monitor()};
  OperatorMeter meter_;
  std::size_t first_state_;  // its own are [first_state_, end_state_) of the store's
  std::size_t end_state_ = 0;
  std::deque<Element> queue_;
  std::optional<Element> passing_;  // delivered, and to be passed on once the operator is done with it
  Instant wake_at_ = never;
  std::shared_ptr<std::atomic<bool>> is_rung_ = std::make_shared<std::atomic<bool>>(false);
  std::uint64_t passed_checkpoint_ = 0;
  bool is_past_barrier_ = false;
  bool input_is_idle_ = false;
  bool output_is_idle_ = false;
  bool has_ended_ = false;
  std::unique_ptr<Operator> operator_;
};

OperatorChain::OperatorChain(const Plan& plan, const Chain& chain, Surroundings surroundings)
    : surroundings_(std::move(surroundings)) {
  const auto stage_of = [&](std::size_t node) -> Stage& {
    return *stages_[static_cast<std::size_t>(std::ranges::find(chain.nodes, node) - chain.nodes.begin())];
  };
  for (const std::size_t index : chain.nodes) {
    const Node& node = plan.nodes[index];
    stages_.push_back(std::make_unique<Stage>(*this, node));
    if (stages_.size() > 1) stage_of(node.inputs[0].from).link(node.inputs[0], node, stages_.back().get(), 0);
  }
  for (std::size_t output = 0; output < surroundings_.output_edges.size(); ++output) {
    const OutputEdge& wiring = surroundings_.output_edges[output];
    stage_of(wiring.edge->from).link(*wiring.edge, *wiring.receiver, nullptr, output);
  }
}

OperatorChain::~OperatorChain() = default;

void OperatorChain::open(bool only_sinks) {
  for (const auto& stage : stages_) {
    if (!only_sinks || stage->node().sink) stage->call([](Operator& op) { op.open(); });
  }
}

void OperatorChain::push(Element element) { stages_.front()->push(std::move(element)); }

OperatorChain::Status OperatorChain::step(Instant now) {
  next_wake_ = never;
  for (const auto& stage : std::views::reverse(stages_)) {
    const Status status = stage->step(now);
    next_wake_ = std::min(next_wake_, stage->wake_time());
    if (status == Status::drained) continue;
    last_active_ = stage.get();
    return status;
  }
  return Status::drained;
}

bool OperatorChain::drain() {
  return std::ranges::any_of(stages_, [](const auto& stage) { return stage->drain(); });
}

std::optional<Barrier> OperatorChain::take_passed_barrier() {
  if (past_barrier_ < stages_.size()) return std::nullopt;
  past_barrier_ = 0;
  for (const auto& stage : stages_) stage->on_snapshot();
  return barrier_;
}

void OperatorChain::pause() {
  for (const auto& stage : stages_) stage->call([](Operator& op) { op.on_pause(); });
}

void OperatorChain::end_input() {
  stages_.front()->call([](Operator& op) { op.end_input(); });
}

void OperatorChain::on_checkpoint_complete(std::uint64_t checkpoint) {
  for (const auto& stage : stages_) stage->call([&](Operator& op) { op.on_checkpoint_complete(checkpoint); });
}

bool OperatorChain::is_committing() {
  bool is_any = false;
  for (const auto& stage : stages_) stage->call([&](Operator& op) { is_any = op.is_committing() || is_any; });
  return is_any;
}

void OperatorChain::on_transmission() {
  for (const auto& stage : stages_) stage->call([](Operator& op) { op.on_transmission(); });
}

void OperatorChain::charge(Instant::duration time) {
  if (last_active_ != nullptr) last_active_->meter().charge(time);
}

void OperatorChain::measure(Instant::duration interval, Vitals& vitals) {
  Instant::duration charged{};
  for (const auto& stage : stages_) charged += stage->meter().charged();
  vitals.operators.clear();
  for (const auto& stage : stages_) {
    const double busy = vitals.busy * share_of(stage->meter().charged(), charged);
    vitals.operators.emplace_back(stage->measure(interval)).busy = busy;
  }
}

std::vector<StateDescription> declared_states(const Plan& plan, Environment& environment) {
  struct NoLinks final : Links {
    void send(std::size_t /*task*/, ChannelMessage /*message*/) override {}
    void send(std::size_t /*task*/, Credit /*credit*/) override {}
  } links;
  std::vector<StateDescription> states;
  for (const Chain& chain : plan.chains) {
    IoQueue io(environment, [] {});
    SubtaskContext subtask{environment, plan.settings, io, 0, chain.parallelism, {}, {}, plan.batch_mode, false};
    StateStore store({.memory_budget = plan.memory_budget(chain)}, environment.storage(), io);
    Outputs outputs({}, links, 1, 0);
    const OperatorChain operators(plan, chain, {subtask, store, outputs, {}, std::make_shared<Doorbell>(nullptr)});
    std::ranges::move(store.descriptions(), std::back_inserter(states));
  }
  return states;
}

}  // namespace weir

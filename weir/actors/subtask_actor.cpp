#include "weir/actors/subtask_actor.hpp"

#include <set>

#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>

#include "weir/actors/task.hpp"
#include "weir/core/crash_stack.hpp"

namespace weir {
namespace {

using GoOn = caf::atom_constant<caf::atom("go on")>;
using Alarm = caf::atom_constant<caf::atom("alarm")>;
using Ring = caf::atom_constant<caf::atom("ring")>;

class SubtaskActor final : public caf::event_based_actor, private TaskHost {
 public:
  SubtaskActor(caf::actor_config& config, SubtaskSetup setup) : event_based_actor(config), setup_(std::move(setup)) {
    const auto ring = [self = address()] {
      if (const auto alive = caf::actor_cast<caf::actor>(self)) caf::anon_send(alive, Ring::value);
    };
    task_.emplace(std::move(setup_.deployment), setup_.task, *setup_.environment, static_cast<TaskHost&>(*this), ring);
  }

  const char* name() const override { return "subtask"; }

  caf::behavior make_behavior() override {
    return {[this](const Parcel<Peers>& peers) {
              peers_ = peers.take();
              run();
            },
            [this](const Parcel<ChannelMessage>& message) { receive(message.take()); },
            [this](const Parcel<Credit>& credit) { receive(credit.take()); },
            [this](const Parcel<EncodedMessage>& message) { receive(message.take()); },
            [this](const Parcel<TaskCommand>& command) { receive(command.take()); },
            [this](Ring) { run(); },
            [this](GoOn) {
              is_going_on_ = false;
              run();
            },
            [this](Alarm, std::int64_t ticks) {
              alarms_.erase(Instant{Instant::duration{ticks}});
              run();
            }};
  }

  // The handles form cycles, and the task holds files.
  void on_exit() override {
    task_.reset();
    peers_.reset();
  }

 private:
  template <class Message>
  void receive(Message message) {
    task_->receive(std::move(message));
    run();
  }

  void run() {
    // With a turn already on its way, the rest of the mailbox is read first.
    if (is_going_on_ || !peers_) return;
    prepare_thread_for_crashes();
    const Instant next = task_->run();
    if (task_->has_stopped()) return quit();
    if (next == never) return;
    const auto wait = next - setup_.environment->steady_now();
    if (wait <= setup_.shortest_sleep) {
      is_going_on_ = true;
      event_based_actor::send(this, GoOn::value);
    } else if (alarms_.empty() || next < *alarms_.begin()) {
      alarms_.insert(next);
      scheduled_send(this, next, Alarm::value, std::int64_t{next.time_since_epoch().count()});
    }
  }

  void send(std::size_t task, ChannelMessage message) override {
    event_based_actor::send((*peers_)[task], parcel(std::move(message)));
  }
  void send(std::size_t task, Credit credit) override { event_based_actor::send((*peers_)[task], parcel(credit)); }
  void report(TaskReport report) override { setup_.observer(std::move(report)); }

  SubtaskSetup setup_;
  Peers peers_;
  std::optional<Task> task_;
  bool is_going_on_ = false;
  std::set<Instant> alarms_;  // those on their way, which cannot be taken back
};

}  // namespace

caf::actor spawn_subtask(caf::actor_system& system, bool detached, SubtaskSetup setup) {
  return spawn<SubtaskActor>(system, detached, std::move(setup));
}

}  // namespace weir

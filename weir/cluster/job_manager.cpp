#include "weir/cluster/job_manager.hpp"

#include <future>

namespace weir {
namespace {

/// A leader that is cut off from the Coordinator does not hear that it is deposed. It only loses its nodes, so that its
/// jobs stop running, and it misses new jobs. Such answers therefore wait until its term is confirmed.
/// Others do not, so that running jobs can be watched while the Coordinator is down.
class BlockingControl final : public Control {
 public:
  BlockingControl(JobManager* manager, const TaskManager& agent) : manager_(manager), agent_(agent) {}

  std::string unreadiness() override { return agent_.unreadiness(); }

  ClusterView cluster() override {
    return ask<ClusterView>([](Leadership& leader, auto& answer) {
      leader.has_running_job() ? answer->set_value(leader.view()) : leader.confirm(completion(answer, leader.view()));
    });
  }

  JobView job(const std::string& id) override {
    return ask<JobView>([id](Leadership& leader, auto& answer) {
      const ClusterJob& job = leader.job(id);
      job.is_running() || job.is_closed() ? answer->set_value(job.view())
                                          : leader.confirm(completion(answer, job.view()));
    });
  }

  void submit(Submission submission) override {
    ask<void>([submission = std::move(submission)](Leadership& leader, auto& answer) mutable {
      leader.submit(std::move(submission)).when_committed(completion(answer));
    });
  }

  void operate(const std::string& job, Operation operation) override {
    ask<void>([job, operation = std::move(operation)](Leadership& leader, auto& answer) mutable {
      leader.job(job).operate(std::move(operation));
      leader.job(job).when_committed(completion(answer));
    });
  }

  Printed read_printed(const std::string& job, std::uint64_t term, std::uint64_t offset,
                       std::size_t max_bytes) override {
    return ask<Printed>([=](Leadership& leader, auto& answer) {
      answer->set_value(leader.job(job).printed().read(term, offset, max_bytes));
    });
  }

 private:
  template <class Result, class... Value>
  static Completion completion(std::shared_ptr<std::promise<Result>> answer, Value... value) {
    return [answer = std::move(answer), ... value = std::move(value)](const std::optional<Error>& error) {
      error ? answer->set_exception(std::make_exception_ptr(*error)) : answer->set_value(value...);
    };
  }

  template <class Result, class Question>
  Result ask(Question question) {
    constexpr std::chrono::seconds patience{3};  // less than a client's, which thus learns that the cluster exists
    if (manager_ == nullptr) throw NotLeader{};
    auto promise = std::make_shared<std::promise<Result>>();
    std::future<Result> result = promise->get_future();
    manager_->post([&manager = *manager_, answer = std::move(promise), question = std::move(question)]() mutable {
      try {
        question(manager.leadership(), answer);
      } catch (const NoSuchJob&) {
        manager.leadership().confirm([answer](const std::optional<Error>& error) {
          answer->set_exception(error ? std::make_exception_ptr(*error) : std::make_exception_ptr(NoSuchJob{}));
        });
      } catch (...) {
        answer->set_exception(std::current_exception());
      }
    });
    if (result.wait_for(patience) != std::future_status::ready) {
      throw Error(ErrorKind::transient,
                  "the JobManager cannot store the request or confirm its lead for now; its log says why");
    }
    try {
      return result.get();
    } catch (const std::future_error&) {
      throw Error(ErrorKind::transient, "the JobManager has lost the lead meanwhile");
    }
  }

  JobManager* manager_;
  const TaskManager& agent_;
};

}  // namespace

JobManager::JobManager(JobManagerSetup setup, std::shared_ptr<Loop> loop, Environment& environment,
                       const NetworkFactory& make_network, Coordinator& coordinator)
    : setup_(std::move(setup)),
      agenda_(std::move(loop), environment),
      coordinator_(coordinator),
      network_(make_network(agenda_.callback<LinkEvent>([this](const LinkEvent& event) { on_event(event); }))) {
  agenda_.post([this] { beat(); });
}

LeaderObserver JobManager::leader_observer() {
  return agenda_.callback<std::optional<Leader>>([this](const std::optional<Leader>& leader) { on_leader(leader); });
}

Leadership& JobManager::leadership() {
  if (leadership_ && leadership_->has_recovered()) return *leadership_;
  throw NotLeader{leader_ && !leadership_ ? leader_->contact.url : ""};
}

void JobManager::on_leader(const std::optional<Leader>& leader) {
  if (std::exchange(leader_, leader) == leader) return;
  Environment& environment = agenda_.environment();
  if (leadership_) environment.log("this JobManager no longer leads");
  leadership_.reset();
  if (!leader) return;
  if (leader->contact.node != setup_.contact.node) {
    return environment.log("standing by; the JobManager at " + leader->contact.address + " leads");
  }
  environment.log("this JobManager leads, in term " + std::to_string(leader->term));
  leadership_ = std::make_unique<Leadership>(setup_, leader->term, agenda_, *network_, coordinator_);
}

void JobManager::on_event(const LinkEvent& event) {
  if (leadership_) return leadership_->on_event(event);
  const auto* bytes = std::get_if<LinkMessage>(&event.what);
  if (bytes == nullptr) return;
  protocol::send(*network_, event.link, protocol::Redirect{leader_ ? leader_->contact.address : ""});
  network_->close(event.link);
}

void JobManager::beat() {
  network_->beat();
  agenda_.after(setup_.heartbeat_interval, [this] { beat(); });
}

std::unique_ptr<Control> make_control(JobManager* manager, const TaskManager& agent) {
  return std::make_unique<BlockingControl>(manager, agent);
}

}  // namespace weir

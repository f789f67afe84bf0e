// An embedded run as a cluster of one node and one job, so that it has the same diagnosis, API and dashboard.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "weir/actors/embedded_job.hpp"
#include "weir/cluster/control.hpp"

namespace weir {

class RunView final : public Control {
 public:
  /// `view` has the job's name, folders and counters. Savepoints go into `savepoint_folder` by default.
  RunView(JobView view, Environment& environment, std::string savepoint_folder);

  /// Call it first. The job must outlive all calls to members of Control.
  void attach(EmbeddedJob& job, std::string url);
  void on_event(const JobEvent& event);
  /// Without what only a running master knows.
  JobView last_seen();
  /// Gives a client that has ended the job a moment to learn the outcome.
  void wait_for_client();

  ClusterView cluster() override;
  JobView job(const std::string& id) override;
  void submit(Submission submission) override;
  void operate(const std::string& job, Operation operation) override;
  Printed read_printed(const std::string& job, std::uint64_t term, std::uint64_t offset,
                       std::size_t max_bytes) override;

 private:
  JobView current();
  JobRequest request_for(const Operation& operation);
  void on_restart(const JobRestarting& restarting);
  void on_savepoint(const SavepointDone& done);
  void on_end(const JobEnded& ended);
  void set_tasks(TaskView::State state);
  void conclude(const std::optional<Error>& error, std::string savepoint);
  Failure failure_of(const Error& error) const { return {environment_.now(), error.kind(), error.what()}; }

  Environment& environment_;
  const std::string id_;
  const std::string savepoint_folder_;
  EmbeddedJob* job_ = nullptr;
  std::string url_;

  std::mutex mutex_;
  std::condition_variable was_seen_;
  JobView view_;
  std::optional<Operation> pending_;  // its folder is the savepoint's own
  bool owes_outcome_ = false;
  bool is_outcome_seen_ = false;
};

}  // namespace weir

// Has a worker plan a job and check it, before a submission, a rescale or an upgrade changes anything.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "weir/cluster/sharing_check.hpp"

namespace weir {

/// What a worker's crash or sudden end means for its job.
Failure failure_of(const WorkerEnd& end, const std::string& job_name, const NodeInfo& node, Timestamp now);

class Preparation {
 public:
  /// `request` lacks its library, which `code` has. If `may_be_held`, an earlier leader's worker may hold the run's
  /// folder.
  Preparation(const JobContext& context, std::string job, protocol::Prepare request, StoredPackage code,
              bool may_be_held);

  void reconcile();

  bool is_done() const { return step_ == Step::done; }
  /// Once it is done, this or job() has the outcome.
  const std::optional<Failure>& failure() const { return failure_; }
  /// From the moment that its folders count as taken.
  const std::optional<PreparedJob>& job() const { return job_; }
  const Options& defaults() const { return request_.defaults; }
  std::unique_ptr<SharingCheck> take_sharing() { return std::move(sharing_); }
  bool lacks_task_manager() const { return step_ == Step::finding_node; }
  const std::vector<std::string>& store_troubles() const { return store_troubles_; }

 private:
  enum class Step : std::uint8_t { finding_node, planning, checking_nodes, beginning, leaving, backing_off, done };

  void launch(const Member& member);
  void send_request();
  void on_message(protocol::Message message);
  void on_end(const WorkerEnd& end);
  void dismiss();
  void refuse(const Error& error);
  void try_again();

  const JobContext& context_;
  Agenda agenda_;
  std::string id_;
  protocol::Prepare request_;
  StoredPackage code_;
  bool may_be_held_;

  Step step_ = Step::finding_node;
  NodeInfo node_;
  std::unique_ptr<Fleet::WorkerHandle> worker_;
  std::uint32_t tries_ = 0;
  std::optional<PreparedJob> job_;
  std::unique_ptr<SharingCheck> sharing_;
  std::optional<Failure> failure_;
  std::vector<std::string> store_troubles_;
};

}  // namespace weir

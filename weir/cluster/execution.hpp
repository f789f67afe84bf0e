// One attempt of a job on its workers: it launches them, carries commands and reports, and speaks for those that die.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "weir/cluster/job_context.hpp"
#include "weir/cluster/placement.hpp"

namespace weir {

/// None of these may destroy the execution.
struct ExecutionObserver {
  /// A task counts as stopped once its worker is gone, or given up for lost.
  std::function<void(TaskReport)> on_report;
  /// The details of the TaskFailed that comes next.
  std::function<void(const Failure&)> on_failure;
  /// While it was being stopped, the job crashed or would not stop.
  std::function<void(const Failure&)> on_misconduct;
  std::function<void(std::string lines, std::function<void(const protocol::PrintCredit&)> give_credit)> on_print;
};

class Execution {
 public:
  /// `order` lacks its peers, and the library, which `code` has.
  Execution(const JobContext& context, const std::string& job, protocol::Deploy order, const StoredPackage& code,
            std::span<const Share> shares, ExecutionObserver observer);

  /// Not StopTask.
  void command(const TaskCommand& command);
  /// Stops the tasks, and kills the workers that still have some after `patience`. If it `blames` the job for that, it
  /// fails it with their stack traces.
  void stop(Duration patience, bool blames);

  const std::vector<TaskView>& tasks() const { return tasks_; }
  std::vector<std::string> store_troubles() const;
  std::uint32_t slots_held() const;
  bool has_draining_node() const;

 private:
  struct Part {
    Share share;
    std::unique_ptr<Fleet::WorkerHandle> worker;
    std::vector<std::size_t> tasks;
    std::size_t stopped_tasks = 0;
    bool is_overdue = false;
    bool has_ended = false;
    std::vector<std::string> store_troubles{};
  };

  void on_ready();
  void on_message(std::size_t index, protocol::Message message);
  void on_report(Part& part, TaskReport report);
  void on_end(Part& part, const WorkerEnd& end);
  void fail(const Part& part, const Failure& failure, bool is_loss);

  const JobContext& context_;
  Agenda agenda_;
  ExecutionObserver observer_;
  std::string job_name_;
  std::uint64_t epoch_;
  std::string order_;  // encoded, until every worker is ready for it
  std::vector<Part> parts_;
  std::vector<TaskView> tasks_;
  std::size_t ready_ = 0;
  bool is_stopping_ = false;
  Duration patience_{0};
};

}  // namespace weir

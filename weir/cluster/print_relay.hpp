// A worker's Environment: what the job prints goes to the attached client, by way of the JobManager.
#pragma once

#include <condition_variable>
#include <mutex>

#include "weir/cluster/forwarding_environment.hpp"
#include "weir/cluster/protocol.hpp"

namespace weir {

class PrintRelay final : public ForwardingEnvironment {
 public:
  PrintRelay(Environment& base, Network& network, LinkId job_manager, bool prints_to_client)
      : ForwardingEnvironment(base),
        network_(network),
        job_manager_(job_manager),
        prints_to_client_(prints_to_client) {}

  void on_credit(const protocol::PrintCredit& credit);
  /// The tasks are being stopped, so none may wait for the client any longer.
  void stop_waiting();

  /// Blocks while the client is behind.
  void print(std::string_view lines) override;

 private:
  Network& network_;
  LinkId job_manager_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool prints_to_client_;
  bool is_stopping_ = false;
  std::uint64_t bytes_in_flight_ = 0;
};

}  // namespace weir

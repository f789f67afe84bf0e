// How the stores of one job wait for a server that is down: with growing delays, for as long as the job goes on.
#pragma once

#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/core/function_ref.hpp"

namespace weir::remote {

/// Any thread may call any member.
class Patience {
 public:
  /// Repeats `attempt`, which must be safe to repeat, while it throws transient errors. If that lasts, it is logged as
  /// a trouble about `subject`, such as "S3 at host:9000". The token tells `attempt` of stop_waiting().
  void insist(const std::string& subject, FunctionRef<void(const std::stop_token&)> attempt);

  std::vector<std::string> troubles() const;
  /// Makes insist() throw its last error. Later calls get a few quick tries, or none if their server was down.
  void stop_waiting();

 private:
  void set_trouble(const std::string& subject, const std::string& text);

  mutable std::mutex mutex_;
  std::stop_source stop_;
  std::map<std::string, std::string> troubles_;  // by subject
};

}  // namespace weir::remote

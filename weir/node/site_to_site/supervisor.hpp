// Watches a command's transmission, which by itself would try for ever, and ends the command when that is in vain.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "weir/connectors/site_to_site/client/transmission.hpp"

namespace weir::site_to_site {

/// It must outlive the transmission that has its context.
class Supervisor {
 public:
  /// Without a `timeout` it never gives up, and logs the transmission's events instead.
  explicit Supervisor(std::optional<Duration> timeout);

  ClientContext context();
  Environment& environment() const { return *environment_; }

  // Any thread may call these two.
  void note_progress();
  void wake();

  /// Throws the transmission's failure, or why there has been no progress within the timeout.
  void check();
  /// Checks until `is_done`, which is asked again after each of the calls above.
  void wait_until(FunctionRef<bool()> is_done);

 private:
  std::unique_ptr<Environment> environment_ = make_system_environment();
  std::optional<Duration> timeout_;
  Monitor monitor_;
  std::string last_event_;

  std::mutex mutex_;
  std::condition_variable has_news_;
  bool is_woken_ = false;
  Instant last_progress_;
  std::optional<Error> failure_;
};

}  // namespace weir::site_to_site

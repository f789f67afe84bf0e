// What an attached job has printed and its client has not read. A full buffer withholds the workers' credit.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "weir/cluster/job_context.hpp"
#include "weir/cluster/record_keeper.hpp"

namespace weir {

class PrintBuffer {
 public:
  static constexpr const char* wait_for_client = "It waits for its client to read what it has printed.";

  PrintBuffer(const JobContext& context, RecordKeeper& keeper);

  void add(std::string lines, std::function<void(const protocol::PrintCredit&)> give_credit);
  /// As Control::read_printed().
  Printed read(std::uint64_t term, std::uint64_t offset, std::size_t max_bytes);
  /// Calls `then` once the client has all that was added so far, or has been given up.
  void when_read(Action then);

  bool is_awaited() const { return !awaited_.empty(); }
  bool is_empty() const { return first_unread_ == lines_.size(); }
  bool is_full() const;

 private:
  void give_credits();
  void tell_of_reads();
  void watch_client();
  void print_here(std::string lines);

  const JobContext& context_;
  Agenda agenda_;
  RecordKeeper& keeper_;
  std::string lines_;
  std::size_t first_unread_ = 0;
  std::uint64_t released_ = 0;  // the offset of the first unread byte
  std::vector<std::pair<std::uint64_t, std::function<void(const protocol::PrintCredit&)>>> owed_;
  std::deque<std::pair<std::uint64_t, Action>> awaited_;  // with the offset that each waits for
  Instant last_read_;
  bool is_watching_ = false;
  bool is_readable_ = false;
};

}  // namespace weir

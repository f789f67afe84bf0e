// The packets of one transaction on their way into or out of a port, on either transport.
#pragma once

#include <optional>

#include "weir/connectors/site_to_site/server/callers.hpp"
#include "weir/connectors/site_to_site/server/site.hpp"

namespace weir::site_to_site::server {

class Arrival {
 public:
  Arrival(Site& site, std::shared_ptr<const Port> port) : site_(site), port_(std::move(port)), memory_(site.memory) {}

  /// Nothing is read meanwhile, so TCP holds the sender back.
  void wait_for_room(const Caller& caller, const std::stop_token& cancelled) const;
  ClaimMemory claim() {
    return [this](std::uint64_t bytes) { memory_.claim(bytes); };
  }
  /// Waits until the packets are durable and returns the code that says so, or throws. From then until this object is
  /// destroyed the port does not close, so that the answer gets out.
  Code store(Caller& caller, const std::stop_token& cancelled);

  std::vector<Packet> packets;

 private:
  Site& site_;
  std::shared_ptr<const Port> port_;
  MemoryBudget::Share memory_;
  Member::Hold member_;
};

/// Unless it is settled, its packets go back to their supply.
class Departure {
 public:
  /// From the members in turn, so that none starves. Nothing, at once, if none has packets to lend.
  static std::optional<Departure> borrow(const Port& port, const BatchLimits& limits);

  const std::vector<std::string_view>& packets() const { return loan_->packets; }
  /// Once this is requested, the subtask waits for this object to be destroyed.
  std::stop_token closing() const { return member_->closing(); }
  void settle();

 private:
  Departure(Member::Hold member, std::unique_ptr<Loan> loan) : member_(std::move(member)), loan_(std::move(loan)) {}

  Member::Hold member_;
  std::unique_ptr<Loan> loan_;
};

}  // namespace weir::site_to_site::server

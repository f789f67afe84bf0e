// Where a transaction puts its packets, and where it takes them from. Clients and servers know a job, or the shell,
// only through these. Any thread may call any member.
#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string_view>
#include <vector>

#include "weir/connectors/site_to_site/options.hpp"
#include "weir/core/function_ref.hpp"
#include "weir/operators/packet.hpp"

namespace weir::site_to_site {

class Intake {
 public:
  virtual ~Intake() = default;
  /// The packets that it has taken and is not yet through with.
  virtual std::uint64_t backlog() const = 0;
  /// No transaction should begin now.
  virtual bool is_full() const = 0;
  /// Takes the packets of one transaction, whose CRC both sides agree on, and waits until they are durable. Meanwhile
  /// it calls `goes_on` several times a second. Returns false if that says no, or the intake closes: the sender must
  /// then keep its copy.
  virtual bool store(std::vector<Packet> packets, FunctionRef<bool()> goes_on) = 0;
};

/// The packets of one transaction. Unless it is settled, they go back to the front of their supply when it is
/// destroyed.
class Loan {
 public:
  virtual ~Loan() = default;
  /// The receiver has them for good.
  virtual void settle() = 0;

  std::vector<std::string_view> packets;  // encoded, and at least one
};

class Supply {
 public:
  virtual ~Supply() = default;
  /// The packets that are not settled.
  virtual std::uint64_t backlog() const = 0;
  /// The oldest packets that are not on loan, until they reach the count or the bytes of `limits`, or 16 MiB. Null if
  /// none comes within `patience`, or `stop` is requested.
  virtual std::unique_ptr<Loan> borrow(const BatchLimits& limits, Duration patience, const std::stop_token& stop) = 0;
};

}  // namespace weir::site_to_site

#include "weir/connectors/site_to_site/server/transfers.hpp"

#include "weir/core/backoff.hpp"

namespace weir::site_to_site::server {
namespace {

constexpr Duration time_between_looks{5};
constexpr Duration longest_wait_for_room = std::chrono::minutes{10};
constexpr Duration time_to_answer = std::chrono::seconds{5};

}  // namespace

void Arrival::wait_for_room(const Caller& caller, const std::stop_token& cancelled) const {
  if (port_->members.empty()) throw Closing();
  const Instant deadline = Instant::clock::now() + longest_wait_for_room;
  while (site_.is_full(*port_)) {
    if (!pause_for(time_between_looks, cancelled) || caller.connection.is_closed() ||
        Instant::clock::now() > deadline) {
      throw Error(ErrorKind::transient, "the port stayed full for as long as the sender waited");
    }
  }
}

Code Arrival::store(Caller& caller, const std::stop_token& cancelled) {
  const std::string address = caller.address.text();
  const std::size_t count = packets.size();
  std::uint64_t bytes = 0;
  for (Packet& packet : packets) {
    bytes += encoded_size(packet.attributes, packet.content);
    packet.attributes.insert_or_assign("s2s.address", address);
    packet.attributes.insert_or_assign("s2s.host", caller.address.host);
  }
  member_ = port_->emptiest();
  const std::stop_token closing = member_->closing();
  const auto is_wanted = [&] { return !cancelled.stop_requested() && !caller.connection.is_closed(); };
  if (!member_->intake->store(std::move(packets), [&] { return !closing.stop_requested() && is_wanted(); })) {
    if (is_wanted()) throw Closing();
    throw Error(ErrorKind::transient,
                "the sender gave up before its packets were durable; it may need a longer timeout");
  }
  memory_.release();
  member_->count_transaction(count, bytes);
  caller.limit(time_to_answer);
  try {
    return site_.is_full(*port_) ? Code::finished_but_destination_full : Code::transaction_finished;
  } catch (const Closing&) {
    return Code::transaction_finished;
  }
}

std::optional<Departure> Departure::borrow(const Port& port, const BatchLimits& limits) {
  const std::size_t first = port.turn->fetch_add(1);
  for (std::size_t offset = 0; offset < port.members.size(); ++offset) {
    Member::Hold held = port.members[(first + offset) % port.members.size()]->hold();
    if (!held) continue;
    if (auto loan = held->supply->borrow(limits, Duration{0}, {})) return Departure(std::move(held), std::move(loan));
  }
  return {};
}

void Departure::settle() {
  std::uint64_t bytes = 0;
  for (const std::string_view packet : packets()) bytes += packet.size();
  member_->count_transaction(packets().size(), bytes);
  loan_->settle();
}

}  // namespace weir::site_to_site::server

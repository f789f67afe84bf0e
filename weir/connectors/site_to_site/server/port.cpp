#include "weir/connectors/site_to_site/server/port.hpp"

#include <algorithm>
#include <random>

#include "weir/connectors/site_to_site/server/subjects.hpp"
#include "weir/core/encoding.hpp"
#include "weir/core/text.hpp"

namespace weir::site_to_site::server {

std::string uuid_of(std::string_view name) { return format_uuid(checksum(name, 1), checksum(name, 2)); }

std::string random_uuid() {
  thread_local std::random_device device;
  std::uniform_int_distribution<std::uint64_t> bits;
  return format_uuid(bits(device), bits(device));
}

std::string Listing::id() const { return uuid_of((is_input ? "input:" : "output:") + name); }

bool Listing::admits(const std::string& subject) const {
  return allowed.empty() ||
         std::ranges::any_of(allowed, [&](const std::string& one) { return is_same_subject(one, subject); });
}

std::string Listing::title() const { return (is_input ? "input port '" : "output port '") + name + "'"; }

Member::Member(const std::string& port, std::shared_ptr<Intake> input, std::shared_ptr<Supply> output,
               ServerContext outside)
    : intake(std::move(input)),
      supply(std::move(output)),
      context(std::move(outside)),
      failures(context.monitor.counter("site_to_site_failed_transactions", {{"port", port}})),
      backlog_gauge(context.monitor.gauge("site_to_site_backlog", {{"port", port}})),
      packets_(context.monitor.counter("site_to_site_packets", {{"port", port}})),
      bytes_(context.monitor.counter("site_to_site_bytes", {{"port", port}})),
      transactions_(context.monitor.counter("site_to_site_transactions", {{"port", port}})) {}

Member::Hold Member::hold() {
  const std::lock_guard lock(mutex_);
  if (closing_.stop_requested()) return nullptr;
  ++holds_;
  return {this, [self = shared_from_this()](Member* /*held*/) {
            const std::lock_guard release(self->mutex_);
            if (--self->holds_ == 0) self->is_released_.notify_all();
          }};
}

void Member::begin_closing() { closing_.request_stop(); }

void Member::wait_until_released() {
  std::unique_lock lock(mutex_);
  is_released_.wait(lock, [this] { return holds_ == 0; });
}

void Member::count_transaction(std::uint64_t packets, std::uint64_t bytes) const {
  packets_.add(static_cast<double>(packets));
  bytes_.add(static_cast<double>(bytes));
  transactions_.add();
}

Member::Hold Port::emptiest() const {
  Member::Hold best;
  std::pair<bool, std::uint64_t> least;
  for (const std::shared_ptr<Member>& member : members) {
    Member::Hold held = member->hold();
    if (!held) continue;
    const std::pair load(held->intake->is_full(), held->backlog());
    if (best && least <= load) continue;
    best = std::move(held);
    least = load;
  }
  if (!best) throw Closing();
  return best;
}

bool Port::is_full() const { return members.empty() || emptiest()->intake->is_full(); }

}  // namespace weir::site_to_site::server

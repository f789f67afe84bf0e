#include "weir/cluster/print_buffer.hpp"

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t max_unread_bytes = std::size_t{4} << 20U;
constexpr std::chrono::seconds patience_with_client{30};

}  // namespace

PrintBuffer::PrintBuffer(const JobContext& context, RecordKeeper& keeper)
    : context_(context),
      agenda_(context.agenda.loop(), context.agenda.environment()),
      keeper_(keeper),
      last_read_(agenda_.environment().steady_now()),
      is_readable_(keeper.record().has_printed) {}

void PrintBuffer::add(std::string lines, std::function<void(const protocol::PrintCredit&)> give_credit) {
  JobRecord& record = keeper_.record();
  owed_.emplace_back(lines.size(), std::move(give_credit));
  if (record.is_attached) {
    lines_ += lines;
    if (!std::exchange(is_watching_, true)) watch_client();
    // The next leader must know that the client may have seen rows, before it can have.
    if (!std::exchange(record.has_printed, true)) {
      keeper_.commit();
      keeper_.when_committed([this](const std::optional<Error>& /*error*/) { is_readable_ = true; });
    }
  } else {
    print_here(std::move(lines));
  }
  give_credits();
}

Printed PrintBuffer::read(std::uint64_t term, std::uint64_t offset, std::size_t max_bytes) {
  last_read_ = agenda_.environment().steady_now();
  if (term == context_.term && offset > released_) {
    const std::size_t count = std::min(offset - released_, lines_.size() - first_unread_);
    released_ += count;
    first_unread_ += count;
    if (2 * first_unread_ >= lines_.size()) lines_.erase(0, std::exchange(first_unread_, 0));
    give_credits();
    tell_of_reads();
    if (is_empty()) context_.reconcile_soon();
  }
  return {context_.term, released_, lines_.substr(first_unread_, is_readable_ ? max_bytes : 0)};
}

void PrintBuffer::when_read(Action then) {
  awaited_.emplace_back(released_ + lines_.size() - first_unread_, std::move(then));
  tell_of_reads();
}

void PrintBuffer::tell_of_reads() {
  while (is_awaited() && (is_empty() || awaited_.front().first <= released_)) {
    const Action then = std::move(awaited_.front().second);
    awaited_.pop_front();
    then();
  }
}

bool PrintBuffer::is_full() const { return lines_.size() - first_unread_ >= max_unread_bytes; }

void PrintBuffer::give_credits() {
  if (is_full()) return;
  for (const auto& [bytes, give] : std::exchange(owed_, {})) give({bytes, keeper_.record().is_attached});
}

void PrintBuffer::watch_client() {
  const auto left = last_read_ + patience_with_client - agenda_.environment().steady_now();
  is_watching_ = !is_empty() && left > left.zero();
  if (is_watching_) return agenda_.after(left, [this] { watch_client(); });
  if (is_empty()) return;
  JobRecord& record = keeper_.record();
  record.is_attached = false;
  record.view.notices.push_back("no client has read what the job prints for " + format_duration(patience_with_client) +
                                ", so that now goes to the standard output of the nodes");
  keeper_.save();
  print_here(std::exchange(lines_, {}).substr(std::exchange(first_unread_, 0)));
  give_credits();
  tell_of_reads();
  context_.reconcile_soon();
}

void PrintBuffer::print_here(std::string lines) {
  agenda_.run_blocking([&environment = agenda_.environment(), lines = std::move(lines)] { environment.print(lines); },
                       [](const std::optional<Error>& /*error*/) {});
}

}  // namespace weir

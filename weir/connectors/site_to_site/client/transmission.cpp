// One thread keeps the peer list fresh, and one for each transaction at a time moves packets.
#include "weir/connectors/site_to_site/client/transmission.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "weir/connectors/site_to_site/client/discovery.hpp"
#include "weir/connectors/site_to_site/client/link_pool.hpp"
#include "weir/connectors/site_to_site/client/peer_table.hpp"
#include "weir/core/backoff.hpp"
#include "weir/core/text.hpp"

namespace weir::site_to_site {
namespace {

constexpr Duration longest_wait{250};
constexpr Duration full_intake_pause{5};

class Transmitter final : public Transmission {
 public:
  /// `step` waits for work, does one transaction at most, and is called again.
  Transmitter(const ClientOptions& options, Direction direction, ClientContext context,
              std::function<void(Transmitter&)> step)
      : context_(std::move(context)),
        route_(options, context_.environment, stop_.get_token()),
        subject_("the port '" + options.port + "' of " + join(options.urls)),
        step_(std::move(step)),
        pool_(route_),
        port_{direction},
        table_(direction, options.penalty, context_.monitor) {}
  Transmitter(const Transmitter&) = delete;
  Transmitter& operator=(const Transmitter&) = delete;

  ~Transmitter() override {
    pool_.close_all();  // while they can still take leave
    stop_.request_stop();
    threads_.clear();
    context_.monitor.set_trouble(subject_, "");
    context_.monitor.set_trouble(list_subject(), "");
  }

  void start() {
    spawn([this] { keep_refreshing(); });
    for (std::uint32_t i = 0; i < route_.options.transactions; ++i) {
      spawn([this] {
        while (await_enabled()) step_(*this);
      });
    }
  }

  void set_enabled(bool is_enabled) override {
    const std::lock_guard lock(mutex_);
    is_enabled_ = is_enabled;
    if (!is_enabled) context_.monitor.set_trouble(subject_, "");
    has_changed_.notify_all();
  }

  void send_from(Supply& supply) {
    const std::unique_ptr<Loan> loan = supply.borrow(route_.options.batch, longest_wait, route_.stop);
    if (!loan) return;
    // Settling comes last, since whoever waits for it may end the transmission, and should find the metrics complete.
    if (transact([&](PeerLink& link) { return link.send(loan->packets); })) loan->settle();
  }

  void receive_into(Intake& intake) {
    if (intake.is_full()) {
      pause_for(full_intake_pause, route_.stop);
    } else {
      transact([&](PeerLink& link) { return link.receive(intake); });
    }
  }

 private:
  Instant now() const { return context_.environment.steady_now(); }
  std::string list_subject() const { return "the peer list of " + join(route_.options.urls); }

  void spawn(std::function<void()> work) {
    threads_.emplace_back([this, work = std::move(work)] {
      try {
        work();
      } catch (...) {
        // The first failure ends all threads, and what that does to the others is no news.
        if (stop_.request_stop()) context_.fail(current_error());
      }
    });
  }

  bool await_enabled() {
    std::unique_lock lock(mutex_);
    has_changed_.wait(lock, route_.stop, [&] { return is_enabled_; });
    return !route_.stop.stop_requested();
  }

  void keep_refreshing() {
    PeerFinder finder(route_, port_.direction, context_.monitor);
    const std::optional<Roster> restored = finder.restore();
    if (restored) adopt(*restored, true);
    bool has_list = restored.has_value();
    const auto refresh = [&] {
      pool_.close_expired();
      try {
        adopt(finder.refresh(doubts_port_.exchange(false)), has_list);
        has_list = true;
      } catch (const Rejection& rejection) {
        if (has_list) throw_failure(rejection.what());
        throw;
      }
    };
    while (keep_trying(list_subject(), context_.monitor, route_.stop, refresh))
      pause_for(route_.options.refresh_interval, route_.stop);
  }

  void adopt(const Roster& roster, bool is_familiar) {
    const std::lock_guard lock(mutex_);
    port_.id = roster.port_id;
    table_.update(roster.peers, now());
    is_familiar_ = is_familiar_ || is_familiar;
    announce_change();
  }

  void announce_change() {
    ++changes_;
    has_changed_.notify_all();
  }

  /// Returns whether a transaction was confirmed. If no peer is free it only waits, so the caller looks at its queue
  /// again.
  bool transact(FunctionRef<Transfer(PeerLink&)> move_packets) {
    std::unique_lock lock(mutex_);
    if (!is_enabled_) return false;
    const Instant start = now();
    const std::optional<Turn> turn = table_.choose(start, context_.environment.random());
    if (!turn) {
      const auto delay = std::min(table_.next_change(start), start + longest_wait) - start;
      has_changed_.wait_for(lock, route_.stop, delay, [&, seen = changes_] { return changes_ != seen; });
      return false;
    }
    const RemotePort port = port_;
    lock.unlock();

    try {
      std::unique_ptr<PeerLink> link = pool_.take(turn->peer, port);
      const Transfer transfer = move_packets(*link);
      pool_.put_back(turn->peer, port, std::move(link));
      note_success(*turn, transfer);
      return true;
    } catch (const Rejection& rejection) {
      if (rejection.cause() == Rejection::Cause::unknown_port) doubts_port_ = true;
      note_setback(*turn, rejection.cause() == Rejection::Cause::full ? Setback::full : Setback::rejected, rejection);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::transient) throw;
      note_setback(*turn, Setback::failed, error);
    }
    return false;
  }

  void note_success(const Turn& turn, const Transfer& transfer) {
    // Over RAW only a handshake is refused for fullness, so the next transaction must begin with one.
    if (transfer.is_peer_full) pool_.close(turn.peer);
    std::unique_lock lock(mutex_);
    table_.complete(turn, transfer, now());
    is_familiar_ = true;
    context_.monitor.set_trouble(subject_, "");
    announce_change();
    const bool is_drained = context_.on_drained && table_.is_drained();
    if (is_drained) is_enabled_ = false;
    lock.unlock();
    if (is_drained) context_.on_drained();
  }

  void note_setback(const Turn& turn, Setback setback, const Error& error) {
    if (route_.stop.stop_requested()) return;
    pool_.close(turn.peer);
    const std::lock_guard lock(mutex_);
    table_.fail(turn, setback, error.what(), now());
    is_familiar_ = is_familiar_ || setback == Setback::full;
    if (!is_familiar_ && table_.have_all_rejected()) throw_permanent(error.what());
    if (is_enabled_ && table_.is_stalled(now())) {
      report_outage(context_.monitor, subject_, error.what());
    }
    announce_change();
  }

  ClientContext context_;
  std::stop_source stop_;
  const Route route_;
  const std::string subject_;
  const std::function<void(Transmitter&)> step_;
  LinkPool pool_;
  std::atomic<bool> doubts_port_ = false;

  std::mutex mutex_;
  std::condition_variable_any has_changed_;
  std::uint64_t changes_ = 0;
  RemotePort port_;
  PeerTable table_;
  bool is_enabled_ = false;
  /// The remote has served this client before, so a refusal is more likely a restart than a mistake in the options.
  bool is_familiar_ = false;

  std::vector<std::jthread> threads_;
};

std::unique_ptr<Transmission> start_transmitter(const ClientOptions& options, Direction direction,
                                                ClientContext context, std::function<void(Transmitter&)> step) {
  auto transmitter = std::make_unique<Transmitter>(options, direction, std::move(context), std::move(step));
  transmitter->start();
  return transmitter;
}

}  // namespace

std::unique_ptr<Transmission> start_sending(const ClientOptions& options, std::shared_ptr<Supply> supply,
                                            ClientContext context) {
  return start_transmitter(options, Direction::send, std::move(context),
                           [supply = std::move(supply)](Transmitter& self) { self.send_from(*supply); });
}

std::unique_ptr<Transmission> start_receiving(const ClientOptions& options, std::shared_ptr<Intake> intake,
                                              ClientContext context) {
  // Without a limit NiFi sends for five seconds, which can be more than a receiver may hold.
  constexpr std::uint64_t usual_batch_bytes = std::uint64_t{16} << 20U;
  ClientOptions bounded = options;
  if (bounded.batch.bytes == 0) bounded.batch.bytes = std::min(usual_batch_bytes, options.limits.transaction_bytes / 4);
  return start_transmitter(bounded, Direction::receive, std::move(context),
                           [intake = std::move(intake)](Transmitter& self) { self.receive_into(*intake); });
}

}  // namespace weir::site_to_site

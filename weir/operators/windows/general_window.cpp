#include "weir/operators/windows/general_window.hpp"

#include "weir/operators/per_record_operator.hpp"
#include "weir/operators/windows/grid_window.hpp"
#include "weir/state/paged_map.hpp"
#include "weir/state/serial_numbers.hpp"

namespace weir {
namespace {

struct OpenWindow {
  std::int64_t number = 0;  // of its contents
  std::optional<std::int64_t> trigger_state;
};
WEIR_RECORD(OpenWindow, number, trigger_state)

class GeneralWindow final : public PerRecordOperator, private TriggerContext {
 public:
  GeneralWindow(OperatorContext& context, const WindowRules& rules, const ContentsFactory& contents, TimeSource source)
      : PerRecordOperator(context, source),
        assigner_(*rules.assigner),
        trigger_(rules.trigger ? rules.trigger : at_watermark()),
        lateness_(rules.allowed_lateness),
        has_lazy_timers_(assigner_.merges() && !rules.trigger && lateness_ == Duration::zero()),
        windows_(context.state().table("windows", type_of<Windows::Page>())),
        contents_(contents(context.state())),
        serials_(context.state()) {
    contents_->enter(0);
    trail_input(rules.watermark_lag);
  }

 private:
  bool has_windows() const override { return true; }

  /// By end and then start, so that the sessions near a time are found in one search.
  using Place = std::pair<Timestamp, Timestamp>;
  using Windows = PagedMap<Place, OpenWindow>;

  static Place place_of(const Window& window) { return {window.end, window.start}; }

  void prefetch(std::span<const Key> keys) override {
    windows_.prefetch(keys);
    contents_->prefetch(keys);
  }

  void on_record(Batch& batch, std::size_t row) override {
    const Timestamp time = batch.times[row];
    key_ = batch.keys[row];
    assigned_.clear();
    assigner_.assign_any(batch.rows.at(row), time, assigned_);
    bool is_taken = false;
    for (const Window& assigned : assigned_) {
      if (!enter(assigned)) continue;
      is_taken = true;
      contents_->add(key_, open_.number, batch, row);
      if (!has_lazy_timers_) act(trigger_->on_any_record(batch.rows.at(row), time, *this), false);
    }
    output().spend(assigned_.size());
    if (!is_taken && saturating_add(time, lateness_) <= watermark()) output().late(batch, row);
  }

  /// Makes the window that a record joins the current one, opening or merging as needed. False if it has expired.
  bool enter(const Window& assigned) {
    window_ = assigned;
    absorbed_.clear();
    if (assigner_.merges()) {
      const Place from{assigned.start, start_of_time};
      windows_.scan(key_, &from, [&](const Windows::Entry& entry) {
        const auto [end, start] = entry.first;
        if (start > assigned.end) return false;
        absorbed_.emplace_back(Window{start, end}, entry.second);
        window_ = {std::min(window_.start, start), std::max(window_.end, end)};
        return true;
      });
    } else if (const OpenWindow* found = windows_.find(key_, place_of(window_))) {
      absorbed_.emplace_back(window_, *found);
    }
    if (!window_.is_global() && expiry() <= watermark()) return false;
    is_stored_ = absorbed_.size() == 1 && absorbed_[0].first == window_;
    if (is_stored_) {
      stored_state_ = (open_ = absorbed_[0].second).trigger_state;
      return true;
    }
    if (has_lazy_timers_) return replace_absorbed(), true;
    absorbed_.empty() ? void(open_ = {new_number()}) : merge_absorbed();
    if (!window_.is_global()) set_timer(expiry());
    return true;
  }

  /// A key's only window has the number 0, whose contents can be prefetched.
  std::int64_t new_number() {
    constexpr std::int64_t limit = std::int64_t{1} << 34U;  // It shares a 64-bit sub-key with page numbers.
    return windows_.empty(key_) ? 0 : 1 + serials_.next() % limit;
  }

  void replace_absorbed() {
    open_ = {absorbed_.empty() ? new_number() : absorbed_[0].second.number};
    if (absorbed_.empty()) set_timer(expiry());
    if (absorbed_.size() == 1 && windows_.shift(key_, place_of(absorbed_[0].first), place_of(window_))) return;
    windows_.change(key_, place_of(window_)) = open_;
    for (const auto& [window, open] : absorbed_) {
      if (open.number != open_.number) contents_->merge(key_, open_.number, open.number);
      windows_.erase(key_, place_of(window));
    }
  }

  void merge_absorbed() {
    const Window whole = window_;
    OpenWindow merged{absorbed_[0].second.number};
    for (const auto& [window, open] : absorbed_) {
      window_ = window;
      open_ = open;
      retire();
      if (open.number != merged.number) contents_->merge(key_, merged.number, open.number);
      if (!open.trigger_state) continue;
      merged.trigger_state = merged.trigger_state ? trigger_->merge_states(*merged.trigger_state, *open.trigger_state)
                                                  : *open.trigger_state;
    }
    window_ = whole;
    open_ = merged;
    trigger_->on_merge(*this);
  }

  void on_timer(TimeDomain domain, const Key& key, const Timer& timer) override {
    key_ = key;
    window_ = {from_millis(timer.second_tag), from_millis(timer.tag)};
    if (has_lazy_timers_ && follow_growth()) return set_timer(expiry());
    const OpenWindow* found = windows_.find(key_, place_of(window_));
    if (found == nullptr) return;
    stored_state_ = (open_ = *found).trigger_state;
    is_stored_ = true;
    act(trigger_->on_timer(timer.time, domain, *this), domain == TimeDomain::event && timer.time == expiry());
  }

  /// Moves on to the session that the current window has grown into, if it has.
  bool follow_growth() {
    const Window former = window_;
    const Place from{former.end, start_of_time};
    windows_.scan(key_, &from, [&](const Windows::Entry& entry) {
      if (entry.first.second <= former.start) window_ = {entry.first.second, entry.first.first};
      return false;
    });
    return window_ != former;
  }

  void act(TriggerResult result, bool expires) {
    const bool purges = expires || result == TriggerResult::purge || result == TriggerResult::fire_and_purge;
    if (result == TriggerResult::fire || result == TriggerResult::fire_and_purge) {
      contents_->fire(key_, open_.number, window_, purges, output());
      output().stamp(window_.last_time(), key_.hash());
    }
    if (purges) contents_->clear(key_, open_.number);
    // The global window never expires, so it goes as soon as there is nothing to remember.
    if (expires || (purges && window_.is_global() && !open_.trigger_state)) return retire();
    if (!is_stored_ || stored_state_ != open_.trigger_state) windows_.change(key_, place_of(window_)) = open_;
  }

  /// Forgets the current window, but not its contents.
  void retire() {
    trigger_->clear(*this);
    delete_timer(expiry());
    windows_.erase(key_, place_of(window_));
  }

  Timestamp expiry() const { return saturating_add(window_.last_time(), lateness_); }
  Timer timer_at(Timestamp time) const { return {time, to_millis(window_.end), to_millis(window_.start)}; }

  const Window& window() const override { return window_; }
  Timestamp watermark() const override { return TimedOperator::watermark(); }
  Timestamp now() const override { return context().environment().now(); }
  std::optional<std::int64_t>& state() override { return open_.trigger_state; }
  void set_timer(Timestamp time, TimeDomain domain = TimeDomain::event) override {
    PerRecordOperator::set_timer(domain, key_, timer_at(time));
  }
  void delete_timer(Timestamp time, TimeDomain domain = TimeDomain::event) override {
    erase_timer(domain, key_, timer_at(time));
  }

  const WindowAssigner& assigner_;
  SharedTrigger trigger_;
  Duration lateness_;
  bool has_lazy_timers_;  // A plain session grows with most records, so its timer moves only when that fires too early.
  Windows windows_;
  std::unique_ptr<WindowContents> contents_;
  SerialNumbers serials_;

  // The current window.
  Key key_;
  Window window_;
  OpenWindow open_;
  bool is_stored_ = false;
  std::optional<std::int64_t> stored_state_;

  std::vector<Window> assigned_;
  std::vector<std::pair<Window, OpenWindow>> absorbed_;
};

}  // namespace

OperatorFactory general_window_operator(WindowRules rules, ContentsFactory contents, TimeSource source) {
  if (const WindowGrid* grid = rules.plain_grid(); grid != nullptr && suits_grid_window(*grid))
    return grid_window_operator(*grid, std::move(contents), source);
  return [rules = std::move(rules), contents = std::move(contents), source](OperatorContext& context) {
    return std::make_unique<GeneralWindow>(context, rules, contents, source);
  };
}

}  // namespace weir

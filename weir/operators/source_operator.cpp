#include "weir/operators/source_operator.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "weir/core/pace.hpp"
#include "weir/operators/folder_watch.hpp"
#include "weir/operators/partition_tracker.hpp"
#include "weir/operators/split_queue.hpp"
#include "weir/operators/split_state.hpp"

namespace weir {
namespace {

constexpr std::size_t max_open_readers = 32;
constexpr auto time_per_read = std::chrono::milliseconds{10};

class SourceOperator final : public Operator {
 public:
  explicit SourceOperator(OperatorContext& context)
      : Operator(context),
        subtask_(context.subtask()),
        node_(context.node()),
        traits_(node_.source->traits()),
        stored_(context.state().list(splits_state_name, type_of<SplitState>(), Scope::all)),
        reader_context_{
            context.environment(), context.settings(), context.waker(),   [&context] { context.request_checkpoint(); },
            context.monitor(),     subtask_.stop,      subtask_.node_host},
        pace_(time_per_read, context.settings().batch_size),
        bad_records_(type_of<BadRecord>()),
        queue_(context.settings().max_watermark_drift) {}

  void open() override {
    if (!node_.packets_in_work.empty())
      *(reader_context_.packets_in_work = node_.packets_in_work[subtask_.subtask]) = 0;
    if (traits_.partitioned) {
      partitions_.emplace(*node_.source, stored_.as<SplitState>(), subtask_, reader_context_);
      return;
    }
    if (traits_.discovery_interval > Duration::zero()) {
      watch_.emplace(context(), traits_, has_split_watermarks() || node_.feeds_event_time);
      adopt_all(watch_->restore(stored_.as<SplitState>()));
    } else {
      std::vector<SplitState> all = reconcile_splits(stored_.as<SplitState>(), node_.splits, traits_);
      const std::vector<std::uint32_t> owners = assign_splits(all, subtask_.parallelism);
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (owners[i] == subtask_.subtask) adopt(std::move(all[i]));
      }
    }
    status_changed_ = true;
    schedule_wake();
  }

  void on_batch(Batch /*batch*/) override {}

  bool has_work() const override { return !has_finished_ && (status_changed_ || queue_.has_next()); }

  void end_input() override { status_changed_ = is_drained_ = true; }

  void work() override { status_changed_ ? announce_status() : read(queue_.take_next()); }

  void on_wake() override {
    if (partitions_) take_partitions();
    // The split that was just read is not waiting yet, and the wake may be meant for it.
    if (last_read_) last_read_->is_woken = true;
    queue_.end_waits();
    if (watch_) take_files();
    schedule_wake();
  }

  void on_barrier(const Barrier& barrier) override {
    for (const std::size_t index : open_) splits_[index].reader->on_barrier(barrier.checkpoint);
    stored_.clear();
    if (traits_.confirms) return;
    std::vector<SplitState> states = current_states();
    if (partitions_) partitions_->on_barrier(barrier, states);
    for (SplitState& state : states) stored_.emplace<SplitState>(std::move(state));
  }

  void on_checkpoint_complete(std::uint64_t checkpoint) override {
    for (const std::size_t index : open_) splits_[index].reader->on_checkpoint_complete(checkpoint);
    if (!partitions_) return;
    partitions_->on_checkpoint_complete(checkpoint);
    reader_context_.wake();
  }

  bool is_committing() override { return partitions_ && partitions_->is_committing(); }

  void on_transmission() override {
    for (const std::size_t index : open_) splits_[index].reader->set_transmitting(subtask_.is_transmitting);
  }

  void add_vitals(OperatorVitals& vitals) const override {
    if (!has_split_watermarks()) return;
    SplitVitals& all = vitals.splits.emplace();
    for (std::size_t index = 0; index < splits_.size(); ++index) {
      const Timestamp watermark = watermarks().watermark(index);
      all.highest_watermark = std::max(all.highest_watermark, watermark);
      if (!watermarks().is_active(index) || (!all.slowest.empty() && watermark >= all.slowest_watermark)) continue;
      all.slowest = splits_[index].state.split.id;
      all.slowest_watermark = watermark;
      all.is_caught_up = splits_[index].silent_since != never;
    }
  }

 private:
  struct Reading {
    SplitState state;
    std::unique_ptr<SplitReader> reader;
    Timestamp ranked_at = start_of_time;  // its watermark when it took its place in the queue
    std::uint64_t last_read = 0;
    Instant silent_since = never;
    bool idle = false;
  };

  bool reads_in_order() const { return !traits_.partitioned && (traits_.bounded || watch_); }
  /// Until then it is neither idle nor finished, whatever splits it has.
  bool awaits_partitions() const { return partitions_ && !partitions_->may_read(); }
  bool has_split_watermarks() const { return !subtask_.batch_mode && (traits_.has_timestamps || node_.stamps_splits); }
  bool awaits_files() const { return watch_ && watch_->awaits_files(); }
  bool is_resting() const { return unfinished_ == 0 && !announced_idle_; }
  bool emits_marks() const { return traits_.has_timestamps && !node_.stamps_splits && !subtask_.batch_mode; }
  WatermarkMerger& watermarks() const { return subtask_.split_watermarks; }

  /// The split furthest behind goes first. Among equals, files are read in order and endless splits in turn.
  SplitQueue::Turn turn_of(std::size_t index) const {
    const Reading& split = splits_[index];
    // A SQL table that is kept to one subtask may hold changes, whose order counts for more than an early watermark.
    if (traits_.parallelism_limit == 1 && node_.ports[0].type->make_block) return {start_of_time, 0, index};
    return {split.ranked_at, reads_in_order() ? 0 : split.last_read, index};
  }

  /// Forgotten splits leave one state without an id, which keeps their highest watermark.
  std::vector<SplitState> current_states() {
    std::vector<SplitState> states;
    SplitState forgotten{.finished = true};
    for (std::size_t index = 0; index < splits_.size(); ++index) {
      Reading& split = splits_[index];
      if (split.reader && !split.state.finished) split.state.position = split.reader->position();
      split.state.watermark = watermarks().watermark(index);
      if (watch_ && split.state.split.id.empty()) {
        forgotten.watermark = std::max(forgotten.watermark, split.state.watermark);
      } else {
        states.push_back(split.state);
      }
    }
    if (forgotten.watermark != start_of_time) states.push_back(std::move(forgotten));
    return states;
  }

  void adopt(SplitState state) {
    const std::size_t index = watermarks().add(state.watermark);
    if (watch_) watch_->note_place(state, index);
    Reading& split = splits_.emplace_back(Reading{.state = std::move(state)});
    split.ranked_at = split.state.watermark;
    watermarks().set_active(index, !split.state.finished);
    if (split.state.finished) return;
    ++unfinished_;
    queue_.add(turn_of(index));
  }

  /// Returns whether there were any.
  bool adopt_all(std::vector<SplitState> states) {
    for (SplitState& state : states) adopt(std::move(state));
    return !states.empty();
  }

  void take_partitions() {
    const bool was_waiting = awaits_partitions();
    if (adopt_all(partitions_->take_new()) || was_waiting != awaits_partitions()) status_changed_ = true;
  }

  void take_files() {
    if (watch_->should_discover(is_resting())) {
      const auto state_at = [this](std::size_t index) -> SplitState& { return splits_[index].state; };
      std::vector<SplitState> found = watch_->discover(state_at, unfinished_ == 0);
      compact();
      if (adopt_all(std::move(found))) status_changed_ = true;
    }
    if (is_resting() && !awaits_files()) status_changed_ = true;
  }

  /// Frees the places of forgotten splits, at a moment when nothing refers to a place and no watermark is due.
  void compact() {
    if (unfinished_ > 0 || status_changed_ || splits_.size() <= 2 * watch_->known_files() + 1) return;
    if (WatermarkMerger(watermarks()).poll()) return;
    std::vector<SplitState> states = current_states();
    splits_.clear();
    watch_->forget_places();
    watermarks() = {};
    adopt_all(std::move(states));
    watermarks().poll();  // It has been given out already.
  }

  void read(std::size_t index) {
    Reading& split = splits_[index];
    if (!split.reader) open_reader(index);
    SourceOutput out(*node_.ports[0].type, pace_.rows(), [this](BadRecord record) { reject(std::move(record)); });
    read_began_ = subtask_.environment.steady_now();
    const ReadStatus status = split.reader->read(out);
    split.last_read = ++reads_;
    subtask_.counters.records_in += out.filtered();
    Batch batch = out.take();
    last_read_ = {index, status, batch.size()};
    status_changed_ = true;
    if (!batch.empty()) {
      split.silent_since = never;
      set_idle(index, false);
      announce_idleness();
      emit(index, std::move(batch));
    }
    if (!bad_records_.empty()) emit_bad_records();
  }

  void open_reader(std::size_t index) {
    if (open_.size() >= max_open_readers && traits_.replayable && reads_in_order()) {
      const auto furthest = std::ranges::max_element(open_, {}, [&](std::size_t other) { return turn_of(other); });
      splits_[*furthest].state.position = splits_[*furthest].reader->position();
      close_reader(*furthest);
    }
    Reading& split = splits_[index];
    split.reader = node_.source->open(split.state.split, split.state.position, reader_context_);
    split.reader->set_transmitting(subtask_.is_transmitting);
    open_.push_back(index);
  }

  void close_reader(std::size_t index) {
    splits_[index].reader.reset();
    std::erase(open_, index);
  }

  void reject(BadRecord record) {
    if (node_.bad_records == BadRecords::fail) throw_bad_record(record, *node_.ports[0].type);
    ++subtask_.counters.bad;
    if (node_.bad_records == BadRecords::route) bad_records_.emplace<BadRecord>(std::move(record));
  }

  void emit(std::size_t index, Batch batch) {
    SplitState& state = splits_[index].state;
    if (batch.times.size() != (traits_.has_timestamps ? batch.size() : 0)) {
      throw_permanent("a source gives a timestamp with every record if it has_timestamps, and otherwise with none");
    }
    if (subtask_.tracks_origins) {
      batch.origins.resize(batch.size());
      std::iota(batch.origins.begin(), batch.origins.end(), node_.first_origin + state.split.order + state.records);
    }
    state.records += batch.size();
    // The records of packets are counted when they are unpacked.
    const auto& in_work = reader_context_.packets_in_work;
    in_work ? * in_work += batch.size() : subtask_.counters.records_in += batch.size();
    if (!emits_marks()) batch.marks.clear();
    watermarks().merge(index, batch.marks);
    subtask_.current_split = index;
    context().emit(std::move(batch));
  }

  void emit_bad_records() {
    Batch batch;
    batch.rows = std::exchange(bad_records_, Column(type_of<BadRecord>()));
    if (subtask_.tracks_origins) batch.origins.resize(batch.size());
    context().emit(std::move(batch), node_.find_port(bad_records_port));
  }

  /// Runs after a read's batch has passed the whole chain, since the split's watermark is only known by then.
  void announce_status() {
    status_changed_ = false;
    if (const auto read = std::exchange(last_read_, std::nullopt)) {
      if (!requeue(*read) && !is_drained_) return;
    }
    has_finished_ = is_drained_ || (unfinished_ == 0 && !traits_.is_endless() && !awaits_partitions());
    if (has_finished_) return context().finish();
    Batch news;
    if (emits_marks()) {
      if (const auto risen = watermarks().poll()) news.add_mark(*risen);
    }
    context().emit(std::move(news));
    announce_idleness();
  }

  struct FinishedRead {
    std::size_t index;
    ReadStatus status;
    std::size_t rows;
    bool is_woken = false;
  };

  /// Returns whether the set of active splits has changed.
  bool requeue(const FinishedRead& read) {
    Reading& split = splits_[read.index];
    const Instant now = subtask_.environment.steady_now();
    pace_.measure(read.rows, now - read_began_);
    split.ranked_at = watermarks().watermark(read.index);
    if (read.status.kind == ReadStatus::Kind::more) {
      queue_.add(turn_of(read.index));
      return false;
    }
    if (read.status.kind == ReadStatus::Kind::finished) {
      split.state.finished = true;
      split.state.position = partitions_ ? split.reader->position() : "";
      close_reader(read.index);
      watermarks().set_active(read.index, false);
      --unfinished_;
      if (watch_) watch_->note_end(split.ranked_at);
      schedule_wake();
      return true;
    }
    // Only a read that finds nothing makes a split idle, so back-pressure cannot.
    const Duration timeout = traits_.idle_timeout.value_or(subtask_.settings.idle_timeout);
    const bool is_fetching = read.status.kind == ReadStatus::Kind::fetching;
    const bool may_go_idle = !split.idle && !is_fetching && timeout > Duration::zero();
    const bool goes_idle = may_go_idle && split.silent_since <= read_began_ - timeout;
    split.silent_since = is_fetching ? never : std::min(split.silent_since, now);
    const Instant until = std::min(read.status.until, may_go_idle && !goes_idle ? split.silent_since + timeout : never);
    if (goes_idle) set_idle(read.index, true);
    // A partition that has nothing more may stay so for long, and its neighbours' records are still wanted.
    const bool holds_others = !split.idle && (is_fetching || !partitions_);
    read.is_woken ? queue_.add(turn_of(read.index)) : queue_.add_waiting({turn_of(read.index), until, holds_others});
    schedule_wake();
    return goes_idle;
  }

  void set_idle(std::size_t index, bool idle) {
    splits_[index].idle = idle;
    watermarks().set_active(index, !idle);
  }

  void announce_idleness() {
    const bool idle = !watermarks().any_active() && !awaits_partitions() && !awaits_files();
    if (std::exchange(announced_idle_, idle) == idle) return;
    context().set_idle(idle);
    if (watch_) schedule_wake();
  }

  void schedule_wake() {
    context().wake_at(std::min(queue_.first_end_of_wait(), watch_ ? watch_->next_look(is_resting()) : never));
  }

  SubtaskContext& subtask_;
  const Node& node_;
  SourceTraits traits_;
  Column& stored_;
  ReaderContext reader_context_;
  Pace pace_;
  Column bad_records_;

  std::optional<PartitionTracker> partitions_;
  std::optional<FolderWatch> watch_;
  std::deque<Reading> splits_;
  SplitQueue queue_;
  std::vector<std::size_t> open_;
  std::size_t unfinished_ = 0;

  std::uint64_t reads_ = 0;
  Instant read_began_;
  std::optional<FinishedRead> last_read_;
  bool status_changed_ = false;
  bool announced_idle_ = false;
  bool is_drained_ = false;
  bool has_finished_ = false;
};

}  // namespace

void throw_bad_record(const BadRecord& record, const Type& type) {
  const bool is_sql = type.make_block != nullptr;  // then the error holds its own remedy
  const std::string field = record.field.empty() ? "" : (is_sql ? ", column '" : ", field '") + record.field + "'";
  const std::string line = record.line == 0 ? "" : ", line " + std::to_string(record.line);
  throw_permanent(
      record.source + line + field + ": " + record.error +
      (is_sql ? "" : ". To go on past such records, add .skip_bad_records() or .bad_records() after job.read(...)"));
}

std::unique_ptr<Operator> make_source_operator(OperatorContext& context) {
  return std::make_unique<SourceOperator>(context);
}

}  // namespace weir

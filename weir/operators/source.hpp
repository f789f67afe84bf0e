// What a source implements. A source lists its splits and opens a reader on each; the runtime spreads the splits over
// subtasks, keeps a watermark for each, and checkpoints the readers' positions.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/core/batch.hpp"
#include "weir/core/environment.hpp"
#include "weir/core/monitor.hpp"
#include "weir/core/settings.hpp"
#include "weir/operators/packet.hpp"

namespace weir {

/// A part of the input that is read in order, such as a file.
struct Split {
  std::string id;            // readable, unique within the source, and the same in every listing
  std::string detail;        // whatever else the source needs to open it
  std::string version;       // changes when the contents do, so that a rerun notices
  std::uint64_t weight = 1;  // its share of the work, such as its size
  /// Breaks ties in time in batch mode: the split's n-th record stands at `order` + n among all of the source's.
  std::uint64_t order = 0;
  std::string cut_from;  // if it is one piece of a larger split: the id that the whole would have

  const std::string& whole() const { return cut_from.empty() ? id : cut_from; }
};
WEIR_RECORD(Split, id, detail, version, weight, order, cut_from)

/// The splits of each source of a job, in the order of its graph.
using Listings = std::vector<std::vector<Split>>;

/// A record that could not be decoded, as it reaches the dead-letter output.
struct BadRecord {
  std::string source;     // such as the file's path
  std::int64_t line = 0;  // zero if the source has no lines
  std::string field;      // empty if the fault is not in one field
  std::string error;      // the cause and the remedy
  std::string raw;
};
WEIR_RECORD(BadRecord, source, line, field, error, raw)

/// Where a reader puts what it has read.
class SourceOutput {
 public:
  SourceOutput(const Type& type, std::size_t limit, std::function<void(BadRecord)> reject)
      : batch_(type), limit_(limit), reject_(std::move(reject)) {}

  /// The most records that this call should add. Fewer is fine, and large records should be fewer.
  std::size_t limit() const { return limit_; }
  Column& rows() { return batch_.rows; }
  std::vector<Timestamp>& times() { return batch_.times; }

  template <Record T>
  void emit(T record) {
    batch_.rows.emplace<T>(std::move(record));
  }
  /// For a source that has timestamps: every record comes this way, and watermarks are the split's own.
  template <Record T>
  void emit(T record, Timestamp time) {
    emit(std::move(record));
    batch_.times.push_back(time);
  }
  void emit_watermark(Timestamp watermark) { batch_.add_mark(watermark); }
  /// Throws, unless the job skips bad records or routes them. The reader then goes on after the record.
  void reject(BadRecord record) { reject_(std::move(record)); }

  /// Counts the records that were read, and left out by a filter that the reader applies for the job.
  std::uint64_t& filtered() { return filtered_; }
  /// Those and the rows.
  std::uint64_t records_read() const { return batch_.size() + filtered_; }

  Batch take() { return std::move(batch_); }

 private:
  Batch batch_;
  std::size_t limit_;
  std::uint64_t filtered_ = 0;
  std::function<void(BadRecord)> reject_;
};

/// What a reader says after a read.
struct ReadStatus {
  enum class Kind : std::uint8_t { more, caught_up, fetching, finished };

  static ReadStatus more() { return {Kind::more}; }
  /// Nothing to read for now. The next read comes at `until`, or when the reader calls its `wake`.
  static ReadStatus caught_up(Instant until = never) { return {Kind::caught_up, until}; }
  /// The same, but there is or may be input on its way, so the split does not go idle.
  static ReadStatus fetching() { return {Kind::fetching}; }
  static ReadStatus finished() { return {Kind::finished}; }

  Kind kind;
  Instant until = never;
};

class SplitReader {
 public:
  virtual ~SplitReader() = default;
  /// Must not wait for input that is not there yet: it says caught_up() instead.
  virtual ReadStatus read(SourceOutput& out) = 0;
  /// Where a new reader would have to start to give exactly the records that this one has not. Never empty.
  virtual std::string position() const = 0;

  /// All that it has read so far is in this checkpoint, and nothing that it reads from now on.
  virtual void on_barrier(std::uint64_t /*checkpoint*/) {}
  /// That checkpoint is durable, so the other system may be told.
  virtual void on_checkpoint_complete(std::uint64_t /*checkpoint*/) {}
  /// Called before the first read, and whenever `weir transmission` stops or starts the job's site-to-site clients.
  virtual void set_transmitting(bool /*is_on*/) {}
};

struct ListingContext {
  Environment& environment;
  const Settings& settings;
  std::uint32_t parallelism;
  /// Neither order nor lateness can show in this job, so a large split may be cut into several.
  bool may_cut;
};

struct ReaderContext {
  Environment& environment;
  const Settings& settings;
  /// Asks for another read. Any thread may call it at any time, also after the reader is gone.
  std::function<void()> wake;
  /// Has a checkpoint taken as soon as possible. Only within the reader's own members.
  std::function<void()> request_checkpoint;
  Monitor monitor;
  std::stop_token stop;   // requested when the attempt ends, for calls that block
  std::string node_host;  // under which the cluster knows this node; empty in an embedded run
  /// For a source of packets: how many of those that this subtask has read the job is still working on.
  std::shared_ptr<std::atomic<std::uint64_t>> packets_in_work;
  /// For what the readers of one subtask have in common, such as a connection. It outlives them.
  mutable std::shared_ptr<void> shared;
};

/// A split of a log that another system keeps, and a position in it.
struct Partition {
  Split split;
  std::string position;
};

struct FeedStart {
  std::uint32_t subtask = 0;
  std::uint32_t parallelism = 1;
  std::vector<Partition> restored;  // of all subtasks
  /// No checkpoint has all the partitions that the job began with. Otherwise unknown ones start at their beginning.
  bool is_first = true;
};

/// Finds one subtask's partitions in the background, and calls the context's `wake` when it has news. No member waits.
class PartitionFeed {
 public:
  virtual ~PartitionFeed() = default;
  /// True in exactly one subtask, by the split alone.
  virtual bool owns(const Split& split) const = 0;
  /// The first news are all of the subtask's partitions, with the restored ones that the job still wants. Later news
  /// are those that have been added. Throws what has gone wrong in the background.
  virtual std::optional<std::vector<Partition>> take_news() = 0;
  /// A checkpoint with these positions is durable, so the other system may be told.
  virtual void commit(const std::vector<Partition>& positions, bool is_last) = 0;
  /// True while the last is under way, for a few seconds at most. The job waits for it.
  virtual bool is_committing() const = 0;
};

/// How the packets of a source become its records. The job sees each uuid once, whichever subtasks it comes to.
struct Unpacking {
  Duration remembers_uuids_for{0};
  /// A reader of one packet's records, which outlives it. Empty if the records are the packets themselves.
  std::function<std::unique_ptr<SplitReader>(const Packet&, const Settings&)> open;
};

struct SourceTraits {
  std::string name;             // such as "csv trips/*.csv"
  bool bounded = true;          // it ends, and does not wait for the world; then the job can run in batch mode
  bool replayable = true;       // open() honours positions; otherwise a failed job cannot restart
  bool live = false;            // it reaches the world other than through its Environment
  bool is_pipe = false;         // only the process that the user started can read it
  bool blocking = false;        // reads may block on a disk, so its subtask gets a thread of its own
  bool has_timestamps = false;  // it emits timestamps and watermarks itself
  /// If not zero, the splits are listed again this often, and the source never ends.
  Duration discovery_interval{0};
  std::uint32_t parallelism_limit = max_parallelism;
  /// A restored job keeps the splits that it started with and ignores a new listing.
  bool fixed_splits = false;
  /// Its senders keep what it has not confirmed and forget the rest. So its splits are alike and have no positions,
  /// and the job's checkpoints may hold the only copy of a record.
  bool confirms = false;
  /// Its splits come from open_feed() while the job runs, and not from a listing. They are all open and take turns.
  bool partitioned = false;
  /// The other system knows how far a run has read, so a new run repeats nothing.
  bool goes_on_from_last_run = false;
  std::optional<Duration> idle_timeout;  // in place of the job's

  bool is_endless() const { return discovery_interval > Duration::zero() || (partitioned && !bounded); }
};

/// One object serves all subtasks, from any thread, so it does not change.
class Source {
 public:
  virtual ~Source() = default;
  virtual SourceTraits traits() const = 0;
  /// In reading order.
  virtual std::vector<Split> list_splits(const ListingContext& context) const = 0;
  /// `position` is empty at the start of the split. The context outlives the reader. A reader of a bounded source may
  /// be closed at any point and opened again at its position.
  virtual std::unique_ptr<SplitReader> open(const Split& split, const std::string& position,
                                            const ReaderContext& context) const = 0;
  /// If there is one, the readers give packets.
  virtual std::optional<Unpacking> unpacking() const { return std::nullopt; }
  /// For a partitioned source, before any reader is opened. The context outlives the feed.
  virtual std::unique_ptr<PartitionFeed> open_feed(const FeedStart& /*start*/, const ReaderContext& /*context*/) const {
    return nullptr;
  }
};

/// A source of records of type T, as Job::read() takes it. Anything with these two members will do.
template <Record T>
struct SourceOf {
  using Row = T;
  std::shared_ptr<const Source> make_source() const { return source; }

  std::shared_ptr<const Source> source;
};

}  // namespace weir

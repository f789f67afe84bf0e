// What a sink implements. To be exactly once it hides what it writes, describes it at each barrier, and reveals it
// when that checkpoint is complete.
#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/core/batch.hpp"
#include "weir/core/environment.hpp"
#include "weir/core/io_queue.hpp"
#include "weir/core/monitor.hpp"
#include "weir/core/settings.hpp"

namespace weir {

/// The point in a stream at which a checkpoint is taken.
struct Barrier {
  std::uint64_t checkpoint = 0;  // rises through the life of a run, from 1
  bool last = false;             // the job ends or stops here: nothing follows
  bool ends_run = false;         // all input is done, so the checkpoint needs only the pending commits
  bool is_savepoint = false;     // a savepoint is made of this checkpoint, so sinks should leave nothing unfinished
};
WEIR_RECORD(Barrier, checkpoint, last, ends_run, is_savepoint)

/// What a writer leaves in a checkpoint. Each string is the sink's own description of some hidden output.
struct Prepared {
  /// Committed when the checkpoint is complete, and again whenever the job restores from it.
  std::vector<std::string> complete;
  /// Output that is still growing, as far as it has come. Committed only if the job restores from this checkpoint.
  std::vector<std::string> unfinished;
};

struct SinkContext {
  Environment& environment;
  /// The subtask's ordered background work. A checkpoint waits for all that was posted before prepare() returned.
  IoQueue& io;
  const Type& type;  // of the records, with the field names to show
  std::uint32_t subtask;
  std::uint32_t parallelism;
  std::string writer;   // the same for all subtasks of this sink throughout a run, and unlike any other sink's or run's
  std::string attempt;  // new with every start and restart, and sorts after the earlier ones
  Monitor monitor;
  std::stop_token stop;  // requested when the attempt ends, for calls that block
};

class SinkWriter {
 public:
  virtual ~SinkWriter() = default;
  /// The rows may be moved from.
  virtual void write(Batch& batch) = 0;
  /// The subtask has nothing else to do for now.
  virtual void flush() {}
  /// All that was written must be safe once this, and the work that it posts, is done. At the last barrier nothing may
  /// stay unfinished.
  virtual Prepared prepare(const Barrier& /*barrier*/) {
    flush();
    return {};
  }
  /// No more records will come.
  virtual void finish() {}
};

struct SinkTraits {
  enum class Effect : std::uint8_t {
    none,     // it prints or discards: nothing stays, so a job with no other sink simply starts over
    storage,  // it writes only through its Environment's storage
    outside,  // anything else; the simulator records its rows and never opens it
  };

  std::string name;  // such as "json out/"
  Effect effect = Effect::outside;
  bool blocking = true;          // write() may block, so its subtask gets a thread of its own
  bool shows_order = true;       // its readers see records in the order that it got them, across its subtasks too
  bool sees_watermarks = false;  // it needs every mark of its batches
  /// For Effect::storage: the folder that it fills. Files there whose names start with "part-" are its committed
  /// output.
  std::string folder;
  std::uint32_t parallelism_limit = max_parallelism;
};

/// One object serves all subtasks, from any thread, so it does not change.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual SinkTraits traits() const = 0;
  /// Throws a usage error if records of this type cannot be written. Called while the job is built.
  virtual void check(const Type& /*type*/) const {}
  /// The context outlives the writer.
  virtual std::unique_ptr<SinkWriter> open(const SinkContext& context) const = 0;
  /// Reveals prepared output, durably. It runs in the background, and may be repeated for output that is revealed,
  /// also by two nodes at once.
  virtual void commit(Environment& /*environment*/, const std::vector<std::string>& /*prepared*/) const {}
  /// Removes what the attempts of `writer` that sort before `attempt` left hidden. It runs in the background at every
  /// start, after the restored checkpoint's output is committed and while the new attempt is writing. On a cluster, a
  /// node that was frozen may get here when a later attempt is already running, whose output must stay.
  virtual void discard_abandoned(Environment& /*environment*/, const std::string& /*writer*/,
                                 const std::string& /*attempt*/) const {}
};

/// A sink, as Stream::write() takes it. Anything with this member will do.
struct AnySink {
  std::shared_ptr<const Sink> make_sink() const { return sink; }

  std::shared_ptr<const Sink> sink;
};

}  // namespace weir

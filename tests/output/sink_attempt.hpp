// One attempt of one subtask of a file sink, driven as the runtime drives it.
#pragma once

#include <map>

#include "tests/core/fixtures.hpp"
#include "weir/connectors/files/file_sink.hpp"

namespace weir::test {

struct Visit {
  std::optional<std::string> city;
  std::int64_t id = 0;
};
WEIR_RECORD(Visit, city, id)

class SinkAttempt {
 public:
  SinkAttempt(ManualEnvironment& environment, const FileSinkBuilder& builder, std::string attempt = "a",
              std::string writer = "w", std::uint32_t subtask = 0)
      : environment_(environment),
        sink_(builder.make_sink()),
        io_(environment, [] {}),
        context_{environment, io_, type_of<Visit>(), subtask, 2, std::move(writer), std::move(attempt)},
        writer_(sink_->open(context_)) {}

  void write(const std::vector<Visit>& rows) {
    Batch batch = batch_of(rows);
    writer_->write(batch);
    settle();
  }
  Prepared prepare(std::uint64_t checkpoint, bool last = false) {
    if (last) writer_->finish();
    Prepared prepared = writer_->prepare({checkpoint, last});
    settle();
    return prepared;
  }
  void commit(const Prepared& prepared) { sink_->commit(environment_, prepared.complete); }
  void restore(const Prepared& prepared) {
    commit(prepared);
    sink_->commit(environment_, prepared.unfinished);
  }
  void discard_abandoned() { sink_->discard_abandoned(environment_, context_.writer, context_.attempt); }

 private:
  void settle() {
    environment_.run_works();
    io_.poll();
  }

  ManualEnvironment& environment_;
  std::shared_ptr<const Sink> sink_;
  IoQueue io_;
  SinkContext context_;
  std::unique_ptr<SinkWriter> writer_;
};

/// Contents by path.
using Files = std::map<std::string, std::string>;

/// The files under `folder` whose names start with `prefix`.
inline Files files_in(Storage& storage, const std::string& folder, const std::string& prefix = "part-") {
  Files files;
  for (const FileInfo& entry : storage.list(folder)) {
    const std::string path = folder + "/" + entry.name;
    if (entry.kind == FileInfo::Kind::folder) {
      for (const auto& [name, bytes] : files_in(storage, path, prefix)) files[entry.name + "/" + name] = bytes;
    } else if (entry.name.starts_with(prefix)) {
      files[entry.name] = storage.read_all(path);
    }
  }
  return files;
}

}  // namespace weir::test

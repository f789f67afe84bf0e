// What tests need to drive one part of Weir without the runtime.
#pragma once

#include <cstdlib>
#include <deque>
#include <functional>
#include <string>
#include <utility>

#include <catch2/catch.hpp>

#include "weir/core/batch.hpp"
#include "weir/core/environment.hpp"
#include "weir/core/error.hpp"

namespace weir::test {

/// Its clock moves, and its blocking work runs, only when the test says so.
class ManualEnvironment final : public Environment {
 public:
  explicit ManualEnvironment(Storage& storage = local_storage()) : storage_(storage) {}

  Timestamp now() override { return Timestamp{std::chrono::floor<Duration>(clock.time_since_epoch())}; }
  Instant steady_now() override { return clock; }
  std::uint64_t random() override { return ++draws_; }
  Storage& storage() override { return storage_; }
  void run_blocking(std::function<void()> work) override { works_.push_back(std::move(work)); }
  void print(std::string_view lines) override { printed.emplace_back(lines); }
  void reach(std::string_view step) override { on_step(step); }

  void run_works() {
    for (; !works_.empty(); works_.pop_front()) works_.front()();
  }

  Instant clock{std::chrono::hours{1}};
  std::vector<std::string> printed;
  std::function<void(std::string_view)> on_step = [](std::string_view /*step*/) {};

 private:
  Storage& storage_;
  std::deque<std::function<void()>> works_;
  std::uint64_t draws_ = 0;
};

class TemporaryFolder {
 public:
  TemporaryFolder() { REQUIRE(::mkdtemp(path_.data()) != nullptr); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { local_storage().remove_all(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_ = "/tmp/weir-test-XXXXXX";
};

/// Requires that `action` throws an Error of this kind, and returns its message.
inline std::string error_of(ErrorKind kind, FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    INFO(error.what());
    REQUIRE(error.kind() == kind);
    return error.what();
  }
  FAIL("nothing was thrown");
  return {};
}

template <Record T>
Batch batch_of(const std::vector<T>& rows) {
  Batch batch(type_of<T>());
  for (const T& row : rows) batch.rows.emplace<T>(row);
  return batch;
}

template <Record T>
std::vector<T> rows_of(const Column& rows) {
  return {rows.as<T>().begin(), rows.as<T>().end()};
}

inline std::vector<std::string> names_in(Storage& storage, const std::string& folder) {
  std::vector<std::string> names;
  for (const FileInfo& entry : storage.list(folder)) names.push_back(entry.name);
  return names;
}

}  // namespace weir::test

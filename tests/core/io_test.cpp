// The ordered queue of blocking work, and the machine's own file system.
#include <future>
#include <numeric>

#include <fcntl.h>
#include <unistd.h>

#include "tests/core/fixtures.hpp"
#include "weir/core/descriptor.hpp"
#include "weir/core/io_queue.hpp"

namespace weir::test {
namespace {

using Catch::Contains;
using Names = std::vector<std::string>;

struct Queue {
  std::function<void()> note(char letter) {
    return [this, letter] { done += letter; };
  }

  ManualEnvironment environment;
  int wakes = 0;
  IoQueue io{environment, [this] { ++wakes; }};
  std::string done;
};

TEST_CASE_METHOD(Queue, "works run in order, and poll reports when they are done") {
  io.post(note('a'));
  io.when_done(note('!'));
  io.post(note('b'));
  io.poll();
  CHECK_FALSE(io.is_idle());
  environment.run_works();
  CHECK(done == "ab");
  CHECK(wakes > 0);
  io.poll();
  io.poll();
  CHECK(done == "ab!");
  CHECK(io.is_idle());
}

TEST_CASE_METHOD(Queue, "a failed work drops the rest, and every poll throws it") {
  io.post(note('a'));
  io.post([] { throw_permanent("broken"); });
  io.post(note('b'));
  io.when_done(note('!'));
  environment.run_works();
  io.post(note('c'));
  environment.run_works();
  CHECK(wakes > 0);
  for (int poll = 0; poll < 2; ++poll) CHECK(error_of(ErrorKind::permanent, [&] { io.poll(); }) == "broken");
  CHECK(done == "a");
}

TEST_CASE_METHOD(Queue, "a full queue makes room by doing just enough work") {
  for (const char letter : {'a', 'b', 'c'}) io.post(note(letter), 3U << 20U);
  CHECK(io.is_full());
  io.make_room();
  CHECK(done == "ab");
  CHECK_FALSE(io.is_full());
  io.cancel();
  environment.run_works();
  CHECK(done == "ab");
  CHECK(io.is_idle());
}

TEST_CASE("works keep their order on real threads") {
  std::vector<int> done;
  std::promise<void> last;
  const auto environment = make_system_environment();
  IoQueue io(*environment, [] {});
  std::vector<int> expected(2000);
  std::iota(expected.begin(), expected.end(), 0);
  for (const int number : expected) {
    io.post([&done, number] { done.push_back(number); }, 1U << 16U);
    io.make_room();
  }
  io.post([&] { last.set_value(); });
  last.get_future().wait();
  CHECK(done == expected);
}

struct Disk {
  TemporaryFolder folder;
  Storage& storage = local_storage();
};

TEST_CASE_METHOD(Disk, "a file is written, extended, cut and read") {
  storage.create(folder / "file")->append("abc");
  storage.reopen(folder / "file")->append("def");
  storage.copy(folder / "file", folder / "cut", 5);
  std::string buffer(10, '-');
  CHECK(storage.open(folder / "cut")->read_at(2, buffer) == 3);
  CHECK(buffer == "cde-------");
  CHECK(storage.stat(folder / "cut").value().size == 5);
}

TEST_CASE_METHOD(Disk, "publish replaces a file, and a clone keeps the old contents") {
  storage.publish(folder.path(), "b", "old");
  storage.clone(folder / "b", folder / "a");
  storage.create(folder / "b")->append("newer");
  storage.publish(folder.path(), "b", "newest");
  CHECK(names_in(storage, folder.path()) == Names{"a", "b"});
  CHECK(storage.read_all(folder / "a") == "old");
  CHECK(storage.read_all(folder / "b") == "newest");
}

TEST_CASE_METHOD(Disk, "what is missing is empty, or a permanent error that names it") {
  CHECK_FALSE(storage.stat(folder / "missing"));
  CHECK(storage.list(folder / "missing").empty());
  CHECK_NOTHROW(storage.remove_all(folder / "missing"));
  CHECK_THAT(error_of(ErrorKind::permanent, [&] { storage.open(folder / "missing"); }), Contains(folder / "missing"));
  storage.create(folder / "file");
  CHECK_THAT(error_of(ErrorKind::permanent, [&] { storage.create_folders(folder / "file/a"); }),
             Contains("as a folder"));
}

TEST_CASE_METHOD(Disk, "remove_all leaves nothing although another process moves files out meanwhile") {
  constexpr int files = 200;
  for (int round = 0; round < 20; ++round) {
    storage.create_folders(folder / "fence");
    for (int file = 0; file < files; ++file) storage.create(folder / ("fence/" + std::to_string(file)));
    const auto mover = std::async(std::launch::async, [&] {
      for (int file = 0; file < files; ++file) {
        std::ignore = std::rename((folder / ("fence/" + std::to_string(file))).c_str(), (folder / "moved").c_str());
      }
    });
    storage.remove_all(folder / "fence");
    REQUIRE_FALSE(storage.stat(folder / "fence"));
  }
}

TEST_CASE_METHOD(Disk, "remove_all removes links, not what they point at") {
  storage.create_folders(folder / "precious");
  storage.publish(folder / "precious", "file", "x");
  storage.create_folders(folder / "old/deep/");
  REQUIRE(::symlink((folder / "precious").c_str(), (folder / "old/deep/link").c_str()) == 0);
  REQUIRE(::symlink((folder / "missing").c_str(), (folder / "old/dangling").c_str()) == 0);
  CHECK_NOTHROW(storage.remove_all(folder / "old"));
  CHECK(names_in(storage, folder.path()) == Names{"precious"});
  CHECK(names_in(storage, folder / "precious") == Names{"file"});
}

TEST_CASE("a write waits for a non-blocking pipe that is full") {
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  const Descriptor reading(ends[0]);
  REQUIRE(::fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0);
  constexpr std::size_t size = std::size_t{4} << 20U;
  auto writer =
      std::async(std::launch::async, [&] { write_all(Descriptor(ends[1]).get(), std::string(size, 'x'), "a pipe"); });
  std::size_t received = 0;
  std::array<char, 256> buffer{};
  for (ssize_t count = 0; (count = ::read(reading.get(), buffer.data(), buffer.size())) > 0;) received += count;
  CHECK_NOTHROW(writer.get());
  CHECK(received == size);
}

}  // namespace
}  // namespace weir::test

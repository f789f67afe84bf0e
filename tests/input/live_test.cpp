// Pipes and sockets: reads never wait, and what has arrived is delivered.
#include <semaphore>

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reading.hpp"
#include "weir/connectors/socket/socket_source.hpp"
#include "weir/core/descriptor.hpp"

namespace weir::test {
namespace {

using Catch::Contains;

template <class Row>
class LiveReader {
 public:
  template <class Input>
  explicit LiveReader(const Input& input) : source_(input.make_source()) {
    CHECK((source_->traits().live && !source_->traits().bounded && !source_->traits().replayable));
    settings_.max_record_bytes = 10'000;
    reader_ = source_->open(source_->list_splits({*environment_, settings_, 2, true}).at(0), "", context_);
  }

  /// Reads until the reader has caught up or finished.
  std::vector<Row> drain() {
    SourceOutput out(type_of<Row>(), 1000, [this](BadRecord record) { bad.push_back(std::move(record)); });
    ReadStatus status = ReadStatus::more();
    while (status.kind == ReadStatus::Kind::more) status = reader_->read(out);
    is_finished = status.kind == ReadStatus::Kind::finished;
    return {out.rows().as<Row>().begin(), out.rows().as<Row>().end()};
  }
  std::vector<Row> drain_when_woken() {
    woken_.acquire();
    return drain();
  }

  bool is_finished = false;
  std::vector<BadRecord> bad;

 private:
  std::counting_semaphore<> woken_{0};
  std::unique_ptr<Environment> environment_ = make_system_environment();
  Settings settings_;
  ReaderContext context_{*environment_, settings_, [this] { woken_.release(); }};
  std::shared_ptr<const Source> source_;
  std::unique_ptr<SplitReader> reader_;
};

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    REQUIRE(::pipe(ends.data()) == 0);
    output = Descriptor(ends[0]);
    input = Descriptor(ends[1]);
  }
  std::string path() const { return "/dev/fd/" + std::to_string(output.get()); }
  void send(std::string_view bytes) const { write_all(input.get(), bytes, "a pipe"); }

  Descriptor output;
  Descriptor input;
};

TEST_CASE_METHOD(Folder, "a named pipe waits for its writer and delivers each line as it ends") {
  const std::string fifo = path() + "/pipe";
  REQUIRE(::mkfifo(fifo.c_str(), 0600) == 0);
  LiveReader<std::string> reader(text_lines(fifo));
  CHECK(reader.drain().empty());
  CHECK(!reader.is_finished);
  Descriptor writer = Descriptor::open(fifo, O_WRONLY);
  write_all(writer.get(), "a\r", fifo);
  CHECK(reader.drain_when_woken() == Cells{"a"});
  write_all(writer.get(), "\nb", fifo);
  CHECK(reader.drain_when_woken().empty());
  writer = Descriptor();
  CHECK(reader.drain_when_woken() == Cells{"b"});
  CHECK(reader.is_finished);
}

TEST_CASE_METHOD(Pipe, "input that arrives a byte at a time reads the same") {
  const std::string csv = "\xef\xbb\xbfsep=;\r\nTitle\r\n\r\nid;text\r\n1;\"a\r\n\"\"\"\r\nx;\r\n2;b\r\n";
  const std::string json = "\n[\n\n{\"id\":1,\"text\":\"a\\r\\n\\\"\"},\n\n\n{\"id\":\"x\"},{\"id\":2,\"text\":\"b\"}]";
  const bool is_csv = GENERATE(true, false);
  const auto pack = GENERATE(
      +[](std::string_view bytes) { return std::string(bytes); }, &gzip, &zstd);
  auto reader = is_csv ? LiveReader<Note>(csv_files<Note>(path())) : LiveReader<Note>(json_files<Note>(path()));
  std::vector<Note> notes;
  for (const char byte : pack(is_csv ? csv : json)) {
    send({&byte, 1});
    for (const Note& note : reader.drain()) notes.push_back(note);
  }
  CHECK(notes == std::vector<Note>{{1, "a\r\n\""}, {2, "b"}});
  REQUIRE(reader.bad.size() == 1);
  CHECK(reader.bad[0].line == 7);
}

TEST_CASE_METHOD(Pipe, "an endless line is refused without waiting for its end") {
  LiveReader<std::string> reader(text_lines(path()));
  send(std::string(10'001, 'x'));
  CHECK(reader.drain().empty());
  CHECK(reader.bad.size() == 1);
  send("xx\nnext\n");
  CHECK(reader.drain() == Cells{"next"});
  CHECK(reader.bad.size() == 1);
}

TEST_CASE("a socket gives lines until the server closes it") {
  const Descriptor listener(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  REQUIRE(::bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
  const auto input = socket_lines("127.0.0.1", ntohs(address.sin_port));
  CHECK_THROWS_WITH(LiveReader<std::string>(input), Contains("cannot connect to 127.0.0.1:"));

  REQUIRE(::listen(listener.get(), 1) == 0);
  LiveReader<std::string> reader(input);
  Descriptor server(::accept(listener.get(), nullptr, nullptr));
  CHECK(reader.drain().empty());
  write_all(server.get(), "a\nb\n", "a socket");
  CHECK(reader.drain_when_woken() == Cells{"a", "b"});
  server = Descriptor();
  CHECK(reader.drain_when_woken().empty());
  CHECK(reader.is_finished);
}

}  // namespace
}  // namespace weir::test

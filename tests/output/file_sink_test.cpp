// What the file sinks leave on a real disk.
#include <filesystem>

#include "tests/output/sink_attempt.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

struct Output {
  Files committed() const { return files_in(storage, out); }
  Files hidden() const { return files_in(storage, out, "."); }

  TemporaryFolder folder;
  std::string out = folder / "deep/out";
  Storage& storage = local_storage();
  ManualEnvironment environment;
};

TEST_CASE_METHOD(Output, "a file stays hidden until its checkpoint is committed") {
  SinkAttempt attempt(environment, json_files(out + "/"));
  attempt.write({{"Oslo", 1}, {std::nullopt, 2}});
  const Prepared prepared = attempt.prepare(7);
  CHECK(committed().empty());
  CHECK(hidden().size() == 1);

  std::vector<std::string> steps;
  environment.on_step = [&](auto step) { steps.push_back(std::string(step) + std::to_string(committed().size())); };
  attempt.commit(prepared);
  CHECK(steps == std::vector<std::string>{"sink: before rename0", "sink: after rename1"});
  CHECK(files_in(storage, out, "") ==
        Files{{"part-w-0000000007-0000-000000.json", "{\"city\":\"Oslo\",\"id\":1}\n{\"city\":null,\"id\":2}\n"}});
  CHECK(attempt.prepare(8).complete.empty());
}

TEST_CASE_METHOD(Output, "without records only the empty folder is made, at the end") {
  const bool create = GENERATE(true, false);
  SinkAttempt attempt(environment, csv_files(out).create_empty_folder(create));
  attempt.discard_abandoned();
  attempt.write({});
  attempt.commit(attempt.prepare(1));
  CHECK(storage.list(folder.path()).empty());
  attempt.commit(attempt.prepare(2, true));
  CHECK(storage.stat(out).has_value() == create);
  CHECK(storage.list(out).empty());
}

TEST_CASE_METHOD(Output, "files roll at their size, each with a header, and sort in writing order") {
  SinkAttempt attempt(environment, csv_files(out).roll_at_size(16));
  std::vector<std::string> expected;
  for (std::int64_t checkpoint = 9, id = 10; checkpoint <= 10; ++checkpoint) {
    for (int file = 0; file < 12; ++file, id += 2) {
      attempt.write({{"x", id}, {"x", id + 1}});
      expected.push_back("city,id\nx," + std::to_string(id) + "\nx," + std::to_string(id + 1) + "\n");
    }
    attempt.commit(attempt.prepare(checkpoint));
  }
  std::vector<std::string> found;
  for (const auto& [name, bytes] : committed()) found.push_back(bytes);
  CHECK(found == expected);
}

TEST_CASE_METHOD(Output, "roll_after keeps a file open until it is old enough or the job ends") {
  SinkAttempt attempt(environment, csv_files(out).roll_after(1min).verbatim());
  attempt.write({{"=a", 1}});
  environment.clock += 59s;
  attempt.commit(attempt.prepare(1));
  CHECK(committed().empty());
  attempt.write({{"b", 2}});
  environment.clock += 1s;
  attempt.commit(attempt.prepare(2));
  attempt.write({{"c", 3}});
  const Prepared last = attempt.prepare(3, true);
  CHECK(last.unfinished.empty());
  attempt.commit(last);
  CHECK(committed() == Files{{"part-w-0000000002-0000-000000.csv", "city,id\n=a,1\nb,2\n"},
                             {"part-w-0000000003-0000-000000.csv", "city,id\nc,3\n"}});
}

TEST_CASE_METHOD(Output, "a restore cuts an unfinished file back, also from another working folder") {
  const auto home = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  SinkAttempt first(environment, csv_files("deep/out").roll_after(Duration::max()));
  CHECK(csv_files("deep/out").make_sink()->traits().folder == "deep/out");
  std::filesystem::current_path(home);

  first.write({{"a", 1}});
  const Prepared prepared = first.prepare(1);
  first.write({{"b", 2}});
  first.prepare(2);
  SinkAttempt(environment, csv_files("deep/out"), "b").restore(prepared);
  CHECK(committed() == Files{{"part-w-0000000001-0000-000000.csv", "city,id\na,1\n"}});
}

TEST_CASE_METHOD(Output, "a commit can be repeated after a consumer took the output") {
  SinkAttempt attempt(environment, text_files(out));
  attempt.write({{"a", 1}});
  const Prepared prepared = attempt.prepare(1);
  attempt.commit(prepared);
  attempt.commit(prepared);
  storage.rename(out + "/part-w-0000000001-0000-000000.txt", folder / "taken");
  attempt.commit(prepared);
  CHECK(storage.list(out).empty());
  storage.remove(out);
  attempt.commit(prepared);
  CHECK_FALSE(storage.stat(out));
}

TEST_CASE_METHOD(Output, "a commit refuses to lose or replace output") {
  SinkAttempt attempt(environment, json_files(out));
  attempt.write({{"a", 1}});
  const Prepared prepared = attempt.prepare(1);
  const auto refusal = [&] { return error_of(ErrorKind::permanent, [&] { attempt.commit(prepared); }); };
  storage.publish(out, "part-w-0000000001-0000-000000.json", "mine");
  CHECK_THAT(refusal(), Contains("exists"));
  storage.publish(out, hidden().begin()->first, "abc");
  CHECK_THAT(refusal(), Contains("holds 3 bytes, but 20 were written"));
  CHECK_THAT(error_of(ErrorKind::permanent, [&] { attempt.commit({{"part9:"}}); }), Contains("unknown format"));
  CHECK(committed().begin()->second == "mine");
}

TEST_CASE_METHOD(Output, "only the writer's own files of earlier attempts are discarded") {
  const auto builder = csv_files(out).partition_by("city");
  std::int64_t id = 0;
  for (const auto& [attempt, writer] :
       {std::pair{"2", "w"}, {"12", "w"}, {"1~", "w"}, {"1", "w2"}, {"1", "w~1"}, {"3", "w"}}) {
    SinkAttempt other(environment, builder, attempt, writer);
    other.write({{"a", id++}});
    other.prepare(1);
  }
  storage.publish(out, ".keep", "mine");
  SinkAttempt(environment, builder, "2", "w").discard_abandoned();
  std::vector<std::string> left;
  for (const auto& [name, bytes] : hidden()) left.push_back(bytes);
  CHECK_THAT(left, Catch::UnorderedEquals<std::string>(
                       {"mine", "city,id\na,0\n", "city,id\na,3\n", "city,id\na,4\n", "city,id\na,5\n"}));
}

TEST_CASE_METHOD(Output, "a partition's value stays one folder") {
  SinkAttempt attempt(environment, json_files(out).partition_by("city", "id"));
  attempt.write({{"../a/b", 1}, {"..", -1}, {std::string("%=\n\0é", 6), 1}, {"", 1}, {std::nullopt, 2}});
  attempt.commit(attempt.prepare(1));
  std::vector<std::string> folders;
  for (const auto& [name, bytes] : committed()) folders.push_back(name.substr(0, name.rfind('/')));
  CHECK(folders == std::vector<std::string>{"city=%25%3D%0A%00é/id=1", "city=..%2Fa%2Fb/id=1", "city=../id=-1",
                                            "city=__HIVE_DEFAULT_PARTITION__/id=1",
                                            "city=__HIVE_DEFAULT_PARTITION__/id=2"});
  attempt.write({{std::string(250, 'x'), 1}});
  attempt.prepare(2);
  const auto too_long = [&] { attempt.write({{std::string(251, 'x'), 1}}); };
  CHECK_THAT(error_of(ErrorKind::permanent, too_long), Contains("shorten 'city'"));
}

TEST_CASE_METHOD(Output, "buffers and descriptors do not grow with the partitions") {
  const std::size_t descriptors = storage.list("/proc/self/fd").size();
  SinkAttempt attempt(environment, text_files(out).partition_by("id"));
  const std::string city(100'000, 'x');
  for (std::int64_t id = 0; id < 120; ++id) attempt.write({{city, id}});
  std::size_t on_disk = 0;
  for (const auto& [name, bytes] : hidden()) on_disk += bytes.size();
  CHECK(on_disk >= 120 * city.size() - (4U << 20U));
  CHECK(storage.list("/proc/self/fd").size() == descriptors);
}

TEST_CASE_METHOD(Output, "a file of many blocks holds each record once") {
  SinkAttempt attempt(environment, csv_files(out));
  std::vector<Visit> rows;
  std::string expected = "city,id\n";
  for (std::int64_t id = 0; id < 1000; ++id) {
    rows.push_back({std::string(1000, 'x'), id});
    expected += *rows.back().city + "," + std::to_string(id) + "\n";
  }
  attempt.write(rows);
  CHECK(hidden().begin()->second.size() > expected.size() - (256U << 10U));
  attempt.commit(attempt.prepare(1));
  CHECK((committed().begin()->second == expected));
}

TEST_CASE("wrong file sink options are usage errors") {
  const auto refusal = [](const FileSinkBuilder& builder, const Type& type) {
    return error_of(ErrorKind::usage, [&] { builder.make_sink()->check(type); });
  };
  CHECK_THAT(refusal(json_files("out").partition_by("cty"), type_of<Visit>()), Contains("did you mean 'city'"));
  CHECK_THAT(refusal(json_files("out").partition_by("id", "id"), type_of<Visit>()), Contains("twice"));
  CHECK_THAT(refusal(json_files("out").partition_by("f0"), type_of<std::tuple<Visit>>()), Contains("is a Visit"));
  CHECK_THAT(refusal(csv_files("out"), type_of<Unit>()), Contains("no column"));
  error_of(ErrorKind::usage, [] { json_files(""); });
  error_of(ErrorKind::usage, [] { json_files("gs://bucket/out"); });
  error_of(ErrorKind::usage, [] { json_files("out").roll_at_size(0); });
  error_of(ErrorKind::usage, [] { json_files("out").roll_after(-1s); });
}

}  // namespace
}  // namespace weir::test

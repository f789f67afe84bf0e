// Finding files, unpacking them, resuming within them and cutting them.
#include <algorithm>
#include <random>

#include "reading.hpp"
#include "weir/core/encoding.hpp"
#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/operators/split_version.hpp"

namespace weir::test {
namespace {

using Catch::Contains;
using namespace std::chrono_literals;

/// The real disk, with a clock that moves only when told.
struct StoppedClock final : Environment {
  Timestamp now() override { return start + elapsed; }
  Instant steady_now() override { return Instant(elapsed); }
  std::uint64_t random() override { return 0; }
  Storage& storage() override { return local_storage(); }
  void run_blocking(std::function<void()> work) override { work(); }
  void print(std::string_view /*lines*/) override {}

  Timestamp start;
  Duration elapsed{0};
};

TEST_CASE_METHOD(Folder, "a path is a file, a folder or a glob") {
  for (const char* name : {"b.txt", "a.txt", "x[1].log", "sub/deep/c.txt", ".hidden.txt", "_SUCCESS", "_tmp/d.txt"}) {
    write(name, name);
  }
  const auto names = [&](const std::string& pattern) { return rows_of(text_lines(path() + pattern)); };
  CHECK(names("") == Cells{"a.txt", "b.txt", "sub/deep/c.txt", "x[1].log"});
  CHECK(names("/*.txt") == Cells{"a.txt", "b.txt"});
  CHECK(names("/**/*.txt") == Cells{"a.txt", "b.txt", "sub/deep/c.txt"});
  CHECK(names("/s?b") == Cells{"sub/deep/c.txt"});
  CHECK(names("/x[1].log") == Cells{"x[1].log"});
  CHECK(names("/_SUCCESS") == Cells{"_SUCCESS"});
  const auto is_usage = Catch::Predicate<Error>([](const Error& error) { return error.kind() == ErrorKind::usage; });
  CHECK_THROWS_MATCHES(names("/missing"), Error, is_usage);
  CHECK_THROWS_MATCHES(names("/*.csv"), Error, is_usage);
}

TEST_CASE_METHOD(Folder, "archives are unpacked, and a partial one is an error") {
  const auto pack = GENERATE(&gzip, &zstd);
  const std::string archive = pack("a\nb") + pack("") + pack("c\n" + std::string(300'000, 'd'));
  CHECK(rows_of(text_lines(write("a", archive))) == Cells{"a", "bc", std::string(300'000, 'd')});
  CHECK_THROWS_WITH(read(text_lines(write("a", archive.substr(0, archive.size() - 1)))), Contains("cut short"));
  CHECK_THROWS_WITH(read(text_lines(write("a", archive + "and more"))), Contains("damaged"));
}

TEST_CASE_METHOD(Folder, "a watched file is settled once it has stopped changing") {
  StoppedClock clock;
  const Settings settings;
  const auto source = text_lines(path()).watch(5s).make_source();
  CHECK(source->traits().discovery_interval == 5s);
  CHECK(!source->traits().bounded);
  const auto count_after = [&](Duration wait) {
    clock.elapsed += wait;
    return std::ranges::count_if(source->list_splits({clock, settings, 1, false}),
                                 [](const Split& split) { return SplitVersion::parse(split.version).is_settled; });
  };
  write("empty", "");
  const std::string file = write("a", "1\n");
  CHECK(count_after(0s) == 0);
  local_storage().reopen(file)->append("2\n");
  CHECK(count_after(5s) == 0);
  CHECK(count_after(4s) == 0);
  CHECK(count_after(1s) == 1);
  clock.start = make_system_environment()->now() + 1h;
  write("old", "1\n");
  CHECK(count_after(0s) == 2);
  local_storage().reopen(file)->append("3\n");
  CHECK(count_after(5s) == 1);
  CHECK(source->list_splits({clock, settings, 1, false}).size() == 3);
}

TEST_CASE_METHOD(Folder, "only CSV blames a quote for a record that is too long") {
  const std::string file = write("a", "id,text\n1," + std::string(GENERATE(100, 200'000), 'x') + "\n");
  const Plan plan{.max_record_bytes = 50};
  CHECK_THAT(read(text_lines(file), plan).bad.at(0).error, Contains("larger than") && !Contains("quote"));
  CHECK_THAT(read(csv_files<Note>(file), plan).bad.at(0).error, Contains("quote"));
}

TEST_CASE_METHOD(Folder, "only plain files of lines are cut, and only when the job allows") {
  StoppedClock clock;
  const Settings settings;
  const auto splits = [&](bool may_cut) {
    return json_files<int>(path()).cut_size(4).make_source()->list_splits({clock, settings, 3, may_cut});
  };
  write("a", "[1,2,3,4,5]");
  write("b", gzip("1\n2\n"));
  const std::string file = write("c", "1\n2\n3\n4\n5\n");
  CHECK(splits(false).size() == 3);
  REQUIRE(splits(true).size() == 5);
  const Split last = splits(true).back();
  CHECK(last.id == file + "#8");
  CHECK(last.weight == 2);
  CHECK(last.order == (std::uint64_t{2} << 40U) + 8);
}

TEST_CASE_METHOD(Folder, "a cut within an oversize quoted cell stops the job") {
  std::string text = "id,text\n1,\"";
  for (int i = 0; i < 200; ++i) text += "2,b\n";
  const auto input = csv_files<Note>(write("a", text + "\"\n")).cut_size(100);
  CHECK_THROWS_WITH(read(input, {.may_cut = true, .max_record_bytes = 50}), Contains("runs over the cut"));
}

/// Notes in every format, with bad records among them.
struct Sample {
  explicit Sample(std::mt19937& random) {
    const std::string end = std::array{"\n", "\r\n", "\r"}[random() % 3];
    const std::string_view letters = std::array{"ab", "a,\n", "1,\"\n", "\n", "\"\n\r ,"}[random() % 5];
    const auto quoted_share = std::array{0U, 1U, 10U}[random() % 3];
    csv = "Title" + end + "id,text" + end;
    array = "[";
    for (int id = 0; id < 60; ++id) {
      Note note{id, "plain"};
      std::string cell = note.text;
      if (random() % 10 < quoted_share) {
        note.text.resize(random() % 12);
        cell = "\"";
        for (char& letter : note.text) {
          letter = letters[random() % letters.size()];
          cell.append(letter == '"' ? 2 : 1, letter);
        }
        cell += '"';
      }
      const bool is_bad = random() % 10 == 0;
      if (!is_bad) notes.push_back(note);
      const std::string number = is_bad ? "true" : std::to_string(id);
      csv += number + "," + cell + end + (random() % 10 == 0 ? end : "");
      std::string object = "{\"id\":" + number + ",\"text\":";
      append_json_string(object, note.text);
      lines += object + "}" + end;
      array += (id > 0 ? "," : "") + end + object + "}";
    }
    array += "]";
  }

  std::vector<Note> notes;
  std::string csv;
  std::string lines;
  std::string array;
};

TEST_CASE_METHOD(Folder, "a piece keeps its records when the size limit is raised") {
  std::string text = "id,text\n";
  for (int i = 1; i < 300; ++i) text += i % 40 == 0 ? "1,\"a\"\n" : "2,b\n";
  const auto input = csv_files<Note>(write("a", text)).cut_size(100);
  const auto piece_sizes = [&](std::size_t max_record_bytes) {
    StoppedClock clock;
    Settings settings;
    settings.max_record_bytes = max_record_bytes;
    const ReaderContext context{clock, settings, [] {}};
    std::vector<std::size_t> sizes;
    for (const Split& split : input.make_source()->list_splits({clock, settings, 1, true})) {
      SourceOutput out(type_of<Note>(), 1000, nullptr);
      input.make_source()->open(split, "", context)->read(out);
      sizes.push_back(out.rows().size());
    }
    return sizes;
  };
  CHECK(piece_sizes(20) == piece_sizes(10'000));
}

template <class Input>
void check_same_reading(const Input& input, Plan plan) {
  const auto whole = read(input);
  const auto other = read(input, plan);
  REQUIRE(other.rows == whole.rows);
  REQUIRE(other.faults() == whole.faults());
  REQUIRE(to_bytes(other.bad) == to_bytes(whole.bad));
}

TEST_CASE_METHOD(Folder, "cutting a file and resuming at any record change nothing") {
  for (unsigned seed = 0; seed < 150; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const Sample sample(random);
    const auto file = [&](const std::string& text) {
      return write("a", seed % 10 == 0 ? gzip(text) : seed % 10 == 1 ? zstd(text) : text);
    };
    const Plan plan{.limit = 1 + random() % 2,
                    .reopens = seed % 10 < 4,
                    .may_cut = seed % 10 != 2,
                    .max_record_bytes = random() % 2 == 0 ? 100U : 100'000U};
    const std::uint64_t cut = 1 + random() % 200;
    const auto check_notes = [&](const auto& input) {
      REQUIRE(read(input).rows == sample.notes);
      check_same_reading(input.cut_size(cut), plan);
    };
    check_notes(csv_files<Note>(file(sample.csv)));
    check_notes(json_files<Note>(file(sample.lines)));
    check_notes(json_files<Note>(file(sample.array)));
    check_same_reading(text_lines(file(sample.csv)).cut_size(cut), plan);
  }
}

TEST_CASE_METHOD(Folder, "cuts agree with the whole file where quotes could be read either way") {
  std::mt19937 random(4);
  for (int round = 0; round < 200; ++round) {
    std::string text = "a,b\n";
    for (int row = 0; row < 100; ++row) {
      text += round % 2 == 0 ? "\"\n\"\n"
                             : std::array{"\"\n\"\n", "\",\",\"\n\"\n", "x\"\n", "\"\"x\n", "\"\"\n"}[random() % 5];
    }
    INFO(text);
    check_same_reading(csv_files<Cells>(write("a", text)).cut_size(1 + random() % 90),
                       {.may_cut = true, .max_record_bytes = 40});
  }
}

}  // namespace
}  // namespace weir::test

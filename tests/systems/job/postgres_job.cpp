// Copies the table `source` to `appended` and `upserted`, as records with a field of each kind.
#include <weir/weir.hpp>

namespace {

struct Sample {
  std::int32_t id = 0;
  bool flag = false;
  std::uint64_t big = 0;
  float small = 0;
  std::optional<double> ratio = 1;
  std::optional<std::string> note;
  std::vector<std::uint8_t> data;
  weir::Timestamp at;
  weir::Date day;
  weir::Duration span{};
  std::vector<std::optional<std::string>> tags;
  std::vector<std::vector<std::int16_t>> grid;
};
WEIR_RECORD(Sample, id, flag, big, small, ratio, note, data, at, day, span, tags, grid)

struct Change {
  std::int32_t id = 0;
  std::optional<std::string> note;
  bool is_gone = false;
};
WEIR_RECORD(Change, id, note, is_gone)

}  // namespace

WEIR_JOB(job) {
  const weir::PostgresDatabase database{job.arg("url"), job.arg("user"), job.arg("password")};
  auto samples = job.read(database.table("source").partitioned({"id", 2, 1, 2}).rows<Sample>());
  samples.write(database.table("appended").append());
  samples.map([](const Sample& sample) {
           return Change{sample.id, sample.note, !sample.flag};
         })
      .write(database.table("upserted").upsert({"id"}, "is_gone"));
}

// Drives sources on real files, as the runtime would.
#pragma once

#include <string>
#include <vector>

#include <catch2/catch.hpp>

#include "weir/connectors/files/file_source.hpp"

namespace weir::test {

using Cells = std::vector<std::string>;

struct Note {
  int id = 0;
  std::string text;

  bool operator==(const Note&) const = default;
};
WEIR_RECORD(Note, id, text)

class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  const std::string& path() const { return path_; }
  /// Returns the file's path.
  std::string write(const std::string& name, std::string_view bytes) const;

 private:
  std::string path_;
};

struct Plan {
  std::size_t limit = 2048;
  bool reopens = false;  // after every read, from a new source, as after a restart
  bool may_cut = false;
  std::size_t max_record_bytes = std::size_t{1} << 20U;
};

template <class T>
struct Result {
  std::vector<T> rows;
  std::vector<BadRecord> bad;

  /// "LINE FIELD" of each bad record.
  Cells faults() const {
    Cells places;
    for (const BadRecord& record : bad) {
      places.push_back(std::to_string(record.line) + (record.field.empty() ? "" : " " + record.field));
    }
    return places;
  }
};

Column read_splits(const std::function<std::shared_ptr<const Source>()>& make_source, const Type& type, Plan plan,
                   std::vector<BadRecord>& bad);

template <class Input>
Result<typename Input::Row> read(const Input& input, Plan plan = {}) {
  using Row = typename Input::Row;
  Result<Row> result;
  const Column rows = read_splits([&] { return input.make_source(); }, type_of<Row>(), plan, result.bad);
  result.rows.assign(rows.as<Row>().begin(), rows.as<Row>().end());
  return result;
}

/// The rows of an input that has no bad record.
template <class Input>
std::vector<typename Input::Row> rows_of(const Input& input, Plan plan = {}) {
  auto result = read(input, plan);
  if (!result.bad.empty()) FAIL("line " << result.bad[0].line << ": " << result.bad[0].error);
  return std::move(result.rows);
}

std::string gzip(std::string_view bytes);
std::string zstd(std::string_view bytes);

}  // namespace weir::test

// Writes generated rows as CSV or JSON lines, spread over part files and a little out of order.
#pragma once

#include <array>
#include <cstdint>
#include <ctime>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "random.hpp"

namespace weir::bench {

struct Options {
  std::string table;
  std::string format;
  int64_t events;
  int64_t events_per_second;
  int parts;
  uint64_t seed;
  std::string folder;

  /// Streams start at 2025-06-30 23:58:00 UTC, so even a short one crosses midnight.
  int64_t millis_of(int64_t event) const { return 1751327880000 + event * 1000 / events_per_second; }
};

/// One line. Text must hold no commas, quotes, backslashes or control characters, unless it is added by quoted().
class Line {
 public:
  explicit Line(bool is_json) : is_json_(is_json) { line_.reserve(256); }

  Line& number(const char* name, int64_t value) { return field(name, std::to_string(value), false); }
  Line& text(const char* name, std::string_view value) { return field(name, value, is_json_); }
  Line& cents(const char* name, int64_t value) {
    return field(name, std::to_string(value / 100) + "." + std::to_string(100 + value % 100).substr(1), false);
  }
  Line& quoted(const char* name, std::string_view value) {
    std::string escaped;
    for (const char letter : value) escaped += letter != '"' ? std::string(1, letter) : is_json_ ? "\\\"" : "\"\"";
    return field(name, escaped, true);
  }
  Line& time(const char* name, int64_t millis) {
    const std::time_t seconds = millis / 1000;
    std::tm fields{};
    std::array<char, 32> buffer{};
    std::strftime(buffer.data(), buffer.size(), "%F %T.", gmtime_r(&seconds, &fields));
    return text(name, buffer.data() + std::to_string(1000 + millis % 1000).substr(1));
  }
  std::string finish() { return std::move(line_ += is_json_ ? "}\n" : "\n"); }

 private:
  Line& field(const char* name, std::string_view value, bool is_quoted) {
    if (is_json_) line_.append(line_.empty() ? "{\"" : ",\"").append(name).append("\":");
    if (!is_json_ && !line_.empty()) line_ += ',';
    const char* quote = is_quoted ? "\"" : "";
    line_.append(quote).append(value).append(quote);
    return *this;
  }

  bool is_json_;
  std::string line_;
};

/// Deals lines to the files in turn. One in ten is held back by up to 3 s of event time, which stays inside the tables'
/// watermark delay: rows are out of order, but never late.
class PartFiles {
 public:
  PartFiles(const std::string& folder, const std::string& extension, int parts, uint64_t seed) : random_(~seed) {
    for (int part = 0; part < parts; ++part) {
      files_.emplace_back(folder + "/part-" + std::to_string(part) + "." + extension);
      files_.back().exceptions(std::ios::failbit | std::ios::badbit);
    }
  }

  void add(int64_t millis, std::string line) {
    release(millis);
    if (!random_.percent(10)) return write(line);
    held_.emplace(millis + random_.between(1, 3000), std::move(line));
  }
  void close() {
    release(INT64_MAX);
    for (std::ofstream& file : files_) file.close();
  }

 private:
  void release(int64_t millis) {
    for (; !held_.empty() && held_.begin()->first <= millis; held_.erase(held_.begin())) write(held_.begin()->second);
  }
  void write(const std::string& line) { files_[written_++ % files_.size()] << line; }

  Random random_;
  std::vector<std::ofstream> files_;
  std::multimap<int64_t, std::string> held_;
  uint64_t written_ = 0;
};

// Each writes nothing for a table that is not one of its own.
void write_auction_table(const Options& options, PartFiles& files);
void write_shop_table(const Options& options, PartFiles& files);

}  // namespace weir::bench

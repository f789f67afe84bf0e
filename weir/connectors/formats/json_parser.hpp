// Reads one JSON text into a value of a described type, through simdjson.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "weir/connectors/formats/decoder.hpp"

namespace weir {

inline constexpr std::size_t max_json_depth = 128;

class JsonParser {
 public:
  explicit JsonParser(Spelling spelling);
  JsonParser(const JsonParser&) = delete;
  JsonParser& operator=(const JsonParser&) = delete;
  ~JsonParser();

  /// Overwrites `value`. `slack` is the number of bytes after `text` that may be read; with enough, it is not copied.
  std::optional<Fault> parse(std::string_view text, std::size_t slack, const Type& type, void* value);

 private:
  class Binder;
  std::unique_ptr<Binder> binder_;
};

}  // namespace weir

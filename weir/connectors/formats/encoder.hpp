// Turns records into lines of JSON, CSV or plain text; docs/output.md specifies them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "weir/core/column.hpp"

namespace weir {

/// Made once for a type, which outlives it, and used by one thread.
class Encoder {
 public:
  virtual ~Encoder() = default;
  /// What each file starts with.
  virtual std::string_view header() const { return {}; }
  /// Appends a record and its line end.
  virtual void append(std::string& out, const Column& rows, std::size_t row) = 0;
};

/// In CSV it keeps a spreadsheet from running text such as "=1+1". In JSON it refuses text that is not UTF-8.
enum class TextGuard : std::uint8_t { on, off };

bool is_formula(std::string_view text);

std::unique_ptr<Encoder> make_json_encoder(const Type& type, TextGuard guard = TextGuard::on);
/// Throws a usage error for a type that gives no column.
std::unique_ptr<Encoder> make_csv_encoder(const Type& type, TextGuard guard = TextGuard::on);
/// A string as it is, and anything else as JSON.
std::unique_ptr<Encoder> make_text_encoder(const Type& type);

}  // namespace weir

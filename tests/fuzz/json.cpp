// Feeds any bytes to the JSON decoders of records and of SQL, or to SQL's cursor, documents and paths. The first byte
// chooses among them.
//
// Instruments: weir/connectors/formats/json_*.cpp
// Instruments: weir/sql/connectors/json_*.cpp weir/sql/connectors/frame_builder.cpp
// Instruments: weir/sql/data/json_cursor.cpp
// Instruments: weir/sql/functions/json_document.cpp weir/sql/functions/json_path.cpp
#include <array>

#include "tests/fuzz/decoding.hpp"
#include "weir/sql/data/json_cursor.hpp"
#include "weir/sql/functions/json_document.hpp"

namespace weir::fuzz {
namespace {

std::size_t count_values(const sql::JsonToken& token) {
  require(token.kind != sql::JsonToken::Kind::invalid, "the parts of a valid text are valid");
  require(token.plain_text().size() <= token.text.size(), "plain text is no longer than its JSON");
  std::size_t count = 1;
  if (token.kind < sql::JsonToken::Kind::array) return count;
  token.for_each([&](const sql::JsonToken& /*key*/, const sql::JsonToken& value) { count += count_values(value); });
  return count;
}

/// A path, a line end and a JSON text.
bool query_json(std::string_view bytes) {
  const std::size_t line_end = std::min(bytes.find('\n'), bytes.size());
  const sql::JsonPath path(bytes.substr(0, line_end));
  const Padded padded(bytes.substr(line_end));
  sql::JsonCursor cursor(padded.text());
  const sql::JsonToken token = cursor.value();
  const std::size_t values = token.kind != sql::JsonToken::Kind::invalid && cursor.at_end() ? count_values(token) : 0;

  static sql::JsonDocumentParser parser;
  sql::TextArena arena;
  const sql::JsonNode* root = sql::JsonDocument(parser.parse(arena, padded.text())).root();
  if (root == nullptr) return false;
  const bool is_shallow = std::ranges::count(bytes, '[') + std::ranges::count(bytes, '{') < 20;
  require(values == root->size() || !is_shallow, "the cursor reads what a document does");
  std::string text;
  root->append_to(text);
  std::vector<const sql::JsonNode*> picked;
  if (path.fault().empty() && is_shallow) path.select(*root, picked);
  require(sql::JsonDocument(parser.parse(arena, text)).root() != nullptr, "a document's text is JSON");
  return true;
}

bool feed_json(std::string_view bytes) {
  static const std::array decodings{
      Decoding(type_of<Reading>(), {.format = InputFormat::json}),
      Decoding(type_of<std::map<std::string, std::vector<std::pair<std::string, double>>>>(),
               {.format = InputFormat::json}),
      Decoding("json"), Decoding("debezium-json")};
  const std::size_t choice = take_choice(bytes, decodings.size() + 1);
  return choice < decodings.size() ? decodings[choice].check(bytes) : query_json(bytes);
}

}  // namespace

const Target json_target{"json", feed_json};

}  // namespace weir::fuzz

#include "weir/sql/functions/json_document.hpp"

#include <algorithm>

#include "weir/connectors/formats/decoder.hpp"
#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/functions/characters.hpp"

namespace weir::sql {

std::string_view JsonDocumentParser::parse(TextArena& arena, std::string_view text) {
  padded_.resize(std::max(padded_.size(), text.size() + reader_slack));
  text_size_ = text.copy(padded_.data(), text.size());
  unescaped_.clear();
  nodes_.clear();
  JsonCursor cursor({padded_.data(), text_size_});
  if (!(is_ascii(text) || is_utf8(text)) || !add(cursor, {}, 1) || !cursor.at_end()) nodes_.clear();

  const std::size_t root = sizeof(JsonDocument::Head) + text.size() + unescaped_.size();
  const std::size_t size = root + nodes_.size() * sizeof(JsonNode);
  if (size > UINT32_MAX) throw_permanent("a JSON text of " + format_bytes(text.size()) + " is too large to be parsed");
  char* const bytes = arena.allocate(size);
  const JsonDocument::Head head{static_cast<std::uint32_t>(text.size()), static_cast<std::uint32_t>(root)};
  std::memcpy(bytes, &head, sizeof head);
  text.copy(bytes + sizeof head, text.size());
  unescaped_.copy(bytes + sizeof head + text.size(), unescaped_.size());
  auto* placed = reinterpret_cast<JsonNode*>(bytes + root);
  for (std::uint32_t distance = head.root - sizeof head; const JsonNode& node : nodes_) {
    *placed = node;
    placed->key_.start = distance - node.key_.start;
    placed->text_.start = distance - node.text_.start;
    ++placed;
    distance += sizeof node;
  }
  return {bytes, size};
}

[[gnu::always_inline]] inline JsonNode::Extent JsonDocumentParser::extent_of(const JsonToken& scalar) {
  if (scalar.kind != JsonToken::Kind::escaped_string) [[likely]]
    return {static_cast<std::uint32_t>(scalar.text.data() - padded_.data()),
            static_cast<std::uint32_t>(scalar.text.size())};
  const std::size_t before = unescaped_.size();
  unescaped_ += scalar.plain_text();
  return {static_cast<std::uint32_t>(text_size_ + before), static_cast<std::uint32_t>(unescaped_.size() - before)};
}

[[gnu::always_inline]] inline bool JsonDocumentParser::add(JsonCursor& cursor, JsonNode::Extent key, int depth) {
  using Kind = JsonNode::Kind;
  constexpr int deepest = 1000;
  if (depth > deepest) return false;
  JsonNode& node = nodes_.emplace_back();
  node.key_ = key;
  if (const bool is_object = cursor.take('{'); is_object || cursor.take('[')) {
    node.kind_ = is_object ? Kind::object : Kind::array;
    const std::size_t place = nodes_.size() - 1;
    const bool is_valid = add_members(cursor, is_object ? '}' : ']', depth + 1);
    nodes_[place].size_ = static_cast<std::uint32_t>(nodes_.size() - place);
    return is_valid;
  }
  const JsonToken scalar = cursor.value();
  switch (scalar.kind) {
    case JsonToken::Kind::invalid: return false;
    case JsonToken::Kind::null: break;
    case JsonToken::Kind::boolean: node.kind_ = Kind::boolean; break;
    case JsonToken::Kind::number: node.kind_ = Kind::number; break;
    default: node.kind_ = Kind::string;
  }
  node.text_ = extent_of(scalar);
  return true;
}

bool JsonDocumentParser::add_members(JsonCursor& cursor, char closing, int depth) {
  if (cursor.take(closing)) return true;
  do {
    JsonNode::Extent key;
    if (closing == '}') {
      const JsonToken name = cursor.value();
      if (!name.is_string() || !cursor.take(':')) return false;
      key = extent_of(name);
    }
    if (!add(cursor, key, depth)) return false;
  } while (cursor.take(','));
  return cursor.take(closing);
}

std::vector<const JsonNode*> JsonNode::children() const {
  std::vector<const JsonNode*> all;
  for (const JsonNode* child = this + 1; child != this + size_; child += child->size_) all.push_back(child);
  return all;
}

void JsonNode::append_to(std::string& out) const {
  if (kind_ == Kind::string) return append_json_string(out, text());
  if (is_scalar()) return void(out += text());
  const bool is_object = kind_ == Kind::object;
  std::vector<const JsonNode*> parts = children();
  if (is_object) std::ranges::stable_sort(parts, {}, &JsonNode::key);
  out += is_object ? '{' : '[';
  const std::size_t start = out.size();
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (is_object && index + 1 < parts.size() && parts[index + 1]->key() == parts[index]->key()) continue;
    if (out.size() > start) out += ',';
    if (is_object) {
      append_json_string(out, parts[index]->key());
      out += ':';
    }
    parts[index]->append_to(out);
  }
  out += is_object ? '}' : ']';
}

}  // namespace weir::sql

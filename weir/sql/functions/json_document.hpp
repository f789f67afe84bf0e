// A JSON text as a tree whose numbers keep their digits, and the paths that pick values from it.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/sql/data/json_cursor.hpp"
#include "weir/sql/data/vector.hpp"

namespace weir::sql {

/// Nodes lie in the order of the text, so the children of one follow it.
class [[gnu::packed]] JsonNode {
 public:
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

  Kind kind() const { return kind_; }
  bool is_scalar() const { return kind_ < Kind::array; }
  /// In an object.
  std::string_view key() const { return {reinterpret_cast<const char*>(this) - key_.start, key_.size}; }
  /// Of a scalar; that of a string is unescaped.
  std::string_view text() const { return {reinterpret_cast<const char*>(this) - text_.start, text_.size}; }
  /// Its nodes, with itself.
  std::size_t size() const { return size_; }
  std::vector<const JsonNode*> children() const;
  /// Without spaces, and with keys sorted.
  void append_to(std::string& out) const;

 private:
  friend class JsonDocumentParser;

  /// `start` counts from the front of the text while that is parsed, and then back from the node.
  struct [[gnu::packed]] Extent {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };

  Extent key_;
  Extent text_;
  std::uint32_t size_ = 1;
  Kind kind_ = Kind::null;
};

/// A text and its nodes in one run of bytes that can be copied. So it is a value of an expression, and the calls that
/// search the same text share one parse.
class JsonDocument {
 public:
  explicit JsonDocument(std::string_view bytes) : bytes_(bytes) { std::memcpy(&head_, bytes.data(), sizeof head_); }

  std::string_view text() const { return bytes_.substr(sizeof head_, head_.text_size); }
  /// Null if the text is malformed or nests more than 1,000 levels.
  const JsonNode* root() const {
    return head_.root == bytes_.size() ? nullptr : reinterpret_cast<const JsonNode*>(bytes_.data() + head_.root);
  }

 private:
  friend class JsonDocumentParser;

  struct Head {
    std::uint32_t text_size;
    std::uint32_t root;
  };

  std::string_view bytes_;
  Head head_{};
};

class JsonDocumentParser {
 public:
  /// The bytes of a JsonDocument.
  std::string_view parse(TextArena& arena, std::string_view text);

 private:
  bool add(JsonCursor& cursor, JsonNode::Extent key, int depth);
  bool add_members(JsonCursor& cursor, char closing, int depth);
  JsonNode::Extent extent_of(const JsonToken& scalar);

  std::string padded_;
  std::size_t text_size_ = 0;
  std::string unescaped_;  // follows the text
  std::vector<JsonNode> nodes_;
};

class JsonPath {
 public:
  explicit JsonPath(std::string_view path);

  /// What is wrong with the path, if anything.
  const std::string& fault() const { return fault_; }
  bool is_lax() const { return is_lax_; }
  /// It names one value at most. The result of any other path is an array of those that it picks.
  bool is_definite() const { return is_definite_; }
  /// For a definite path: its value, or null.
  const JsonNode* find(const JsonNode& root) const;
  /// Returns false if the definite start of the path leads nowhere.
  bool select(const JsonNode& root, std::vector<const JsonNode*>& picked) const;

 private:
  struct Step {
    bool is_deep = false;  // it applies at any depth
    std::vector<std::string> names;
    std::vector<std::int64_t> indexes;  // from the end if negative
    std::optional<std::pair<std::int64_t, std::int64_t>> slice;

    bool is_definite() const { return !is_deep && names.size() + indexes.size() == 1; }
    void apply(const JsonNode& node, std::vector<const JsonNode*>& picked) const;
  };

  static bool take_brackets(std::string_view& rest, Step& step);

  std::vector<Step> steps_;
  std::string fault_;
  bool is_lax_ = false;
  bool is_definite_ = true;
};

}  // namespace weir::sql

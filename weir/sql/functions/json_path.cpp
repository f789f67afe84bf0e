// Reads and follows the paths of json_document.hpp.
#include <algorithm>
#include <charconv>

#include <strings.h>

#include "weir/sql/functions/characters.hpp"
#include "weir/sql/functions/json_document.hpp"

namespace weir::sql {
namespace {

void skip_spaces(Text& rest) { rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size())); }

/// Removes `word`, in any case, and the spaces around it, if it comes next.
bool skip(Text& rest, Text word) {
  skip_spaces(rest);
  if (rest.size() < word.size() || strncasecmp(rest.data(), word.data(), word.size()) != 0) return false;
  rest.remove_prefix(word.size());
  skip_spaces(rest);
  return true;
}

std::optional<std::int64_t> take_index(Text& rest) {
  int index = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), index);
  if (error != std::errc{}) return std::nullopt;
  rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
  return index;
}

/// Of two equal keys, the later counts.
const JsonNode* member_named(const JsonNode& node, Text name) {
  if (node.kind() != JsonNode::Kind::object) return nullptr;
  const JsonNode* last = nullptr;
  for (const JsonNode* child = &node + 1; child != &node + node.size(); child += child->size()) {
    if (child->key() == name) last = child;
  }
  return last;
}

/// From the end if `index` is negative.
const JsonNode* element_at(const JsonNode& node, std::int64_t index) {
  if (node.kind() != JsonNode::Kind::array) return nullptr;
  if (index < 0) index += std::ssize(node.children());
  for (const JsonNode* child = &node + 1; child != &node + node.size(); child += child->size()) {
    if (index-- == 0) return child;
  }
  return nullptr;
}

}  // namespace

JsonPath::JsonPath(Text path) {
  Text rest = path;
  is_lax_ = skip(rest, "lax ");
  if (!is_lax_) skip(rest, "strict ");
  bool is_valid = skip(rest, "$");
  while (is_valid && !rest.empty()) {
    Step& step = steps_.emplace_back();
    step.is_deep = skip(rest, "..");
    const bool has_dot = step.is_deep || skip(rest, ".");
    if (skip(rest, "[")) {
      is_valid = take_brackets(rest, step);
    } else if (!has_dot || !skip(rest, "*")) {
      rest.remove_prefix(step.names.emplace_back(rest.substr(0, rest.find_first_of(".[ ("))).size());
      is_valid = has_dot && !step.names[0].empty();
    }
    skip_spaces(rest);
    is_definite_ = is_definite_ && step.is_definite();
  }
  if (is_valid) return;
  fault_ = "the JSON path " + excerpt(path) +
           (rest.starts_with('?') || rest.starts_with('(') ? " has a filter or a function, which Weir does not support"
                                                           : " is not valid; write one such as '$.items[0].name'");
}

bool JsonPath::take_brackets(Text& rest, Step& step) {
  if (skip(rest, "*")) return skip(rest, "]");
  do {
    if (rest.starts_with('\'') || rest.starts_with('"')) {
      std::string& name = step.names.emplace_back();
      std::size_t next = 1;
      for (; next < rest.size() && rest[next] != rest[0]; ++next) {
        if (rest[next] == '\\' && next + 1 < rest.size()) ++next;
        name += rest[next];
      }
      rest.remove_prefix(std::min(next + 1, rest.size()));
      continue;
    }
    const std::optional<std::int64_t> index = take_index(rest);
    if (skip(rest, ":")) {
      step.slice = {index.value_or(0), take_index(rest).value_or(INT32_MAX)};
      return step.names.empty() && step.indexes.empty() && skip(rest, "]");
    }
    if (!index) return false;
    step.indexes.push_back(*index);
  } while (skip(rest, ","));
  return skip(rest, "]");
}

void JsonPath::Step::apply(const JsonNode& node, std::vector<const JsonNode*>& picked) const {
  if (node.is_scalar()) return;
  if (!names.empty()) {
    for (const std::string& name : names) {
      if (const JsonNode* member = member_named(node, name)) picked.push_back(member);
    }
    return;
  }
  if (node.kind() == JsonNode::Kind::object && (slice || !indexes.empty())) return;
  const std::vector<const JsonNode*> children = node.children();
  const std::int64_t size = std::ssize(children);
  const auto place = [&](std::int64_t index) { return index < 0 ? size + index : index; };
  for (const std::int64_t index : indexes) {
    if (place(index) >= 0 && place(index) < size) picked.push_back(children.begin()[place(index)]);
  }
  if (!indexes.empty()) return;
  const auto [from, to] = slice.value_or(std::pair<std::int64_t, std::int64_t>{0, size});
  for (std::int64_t index = std::max<std::int64_t>(place(from), 0); index < std::min(place(to), size); ++index) {
    picked.push_back(children.begin()[index]);
  }
}

const JsonNode* JsonPath::find(const JsonNode& root) const {
  const JsonNode* node = &root;
  for (auto step = steps_.begin(); step != steps_.end() && node != nullptr; ++step)
    node = step->names.empty() ? element_at(*node, step->indexes[0]) : member_named(*node, step->names[0]);
  return node;
}

bool JsonPath::select(const JsonNode& root, std::vector<const JsonNode*>& picked) const {
  picked.assign(1, &root);
  bool has_branched = false;
  for (const Step& step : steps_) {
    const std::size_t parents = picked.size();
    for (std::size_t parent = 0; parent < parents; ++parent) {
      for (const JsonNode& node : std::span(picked[parent], step.is_deep ? picked[parent]->size() : 1))
        step.apply(node, picked);
      check_result_size(picked.size() * sizeof(void*));
    }
    picked.erase(picked.begin(), picked.begin() + static_cast<std::ptrdiff_t>(parents));
    has_branched = has_branched || !step.is_definite();
    if (picked.empty()) return has_branched;
  }
  return true;
}

}  // namespace weir::sql

// The functions that test, query and build JSON text.
#include <charconv>
#include <map>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/data/json_text.hpp"
#include "weir/sql/data/scalar_text.hpp"
#include "weir/sql/functions/characters.hpp"
#include "weir/sql/functions/json_document.hpp"
#include "weir/sql/functions/pattern_cache.hpp"

namespace weir::sql {
namespace {

using Kind = JsonNode::Kind;

using Views = std::span<const ValueView>;

/// Replaces the first argument, a text, with its JsonDocument.
void parse_first_argument(Binding& call) {
  want_text(call, 0);
  call.arguments[0] =
      make_call("PARSE_JSON", {TypeId::bytes}, {call.arguments[0]},
                row_kernel<Text, Text>([parser = JsonDocumentParser()](TextArena& arena, Text text) mutable {
                  return parser.parse(arena, text);
                }));
}

/// Follows a path in a document, which are the first two arguments of a call.
class Search {
 public:
  enum class Outcome : std::uint8_t { found, empty, error };

  explicit Search(Binding& call) : function_(call.name) {
    want_text(call, 1);
    parse_first_argument(call);
    const auto* const text = std::get_if<std::string>(call.constant(1));
    if (text == nullptr) return;
    if (const JsonPath path(*text); !path.fault().empty()) throw_usage(path.fault());
  }

  Outcome run(Views values) {
    const JsonDocument document(std::get<Text>(values[0]));
    text_ = document.text();
    path_text_ = std::get<Text>(values[1]);
    path_ = &paths_[path_text_];
    if (!path_->fault().empty()) return fail("the path is not valid");
    const JsonNode* const root = document.root();
    if (root == nullptr) return miss("the text is not JSON");
    single_ = path_->is_definite() ? path_->find(*root) : nullptr;
    const bool is_found =
        path_->is_definite() ? single_ != nullptr && single_->kind() != Kind::null : path_->select(*root, picked_);
    return is_found ? Outcome::found : miss("there is no value");
  }

  /// Null if the path has wildcards.
  const JsonNode* single() const { return single_; }
  std::span<const JsonNode* const> picked() const {
    return single_ != nullptr ? std::span(&single_, 1) : std::span(picked_);
  }

  Outcome fail(const char* reason) {
    reason_ = reason;
    return Outcome::error;
  }
  /// An error only on a strict path.
  Outcome miss(const char* reason) {
    reason_ = reason;
    return path_->is_lax() ? Outcome::empty : Outcome::error;
  }
  [[noreturn]] void raise() const {
    throw_permanent(function_ + " of " + excerpt(path_text_) + " in " + excerpt(text_) + ": " + reason_);
  }

 private:
  std::string function_;
  PatternCache<JsonPath> paths_;
  const JsonPath* path_ = nullptr;
  Text text_;
  Text path_text_;
  const JsonNode* single_ = nullptr;
  std::vector<const JsonNode*> picked_;
  const char* reason_ = "";
};

using Outcome = Search::Outcome;

Expr bind_is_json(Binding& call) {
  parse_first_argument(call);
  const auto test = [wanted = call.keyword(1)](Text document) {
    const JsonNode* const root = JsonDocument(document).root();
    return root != nullptr && (wanted == "VALUE" || wanted == (root->is_scalar()             ? "SCALAR"
                                                               : root->kind() == Kind::array ? "ARRAY"
                                                                                             : "OBJECT"));
  };
  return bind_call("IS TRUE", {bind_test<Text>(call, test)}, call.locale);
}

Expr bind_exists(Binding& call) {
  default_argument(call, 2, std::string("FALSE"));
  return bind_views(call, {TypeId::boolean}, 2,
                    [search = Search(call), on_error = call.keyword(2)](TextArena&, Views values) mutable -> ValueView {
                      const Outcome outcome = search.run(values);
                      if (outcome != Outcome::error) return std::int64_t{outcome == Outcome::found};
                      if (on_error == "ERROR") search.raise();
                      return on_error == "UNKNOWN" ? ValueView{} : std::int64_t{on_error == "TRUE"};
                    });
}

/// NULL if the scalar is not of that type.
ValueView scalar_as(const JsonNode& node, const DataType& type) {
  const Text text = node.text();
  if (type.id == TypeId::string) return text;
  if (type.id == TypeId::boolean) return node.kind() == Kind::boolean ? std::int64_t{text == "true"} : ValueView{};
  if (node.kind() != Kind::number) return {};
  const auto parse = [&]<class T>(T number) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    using Held = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;
    return error == std::errc{} && end == text.end() ? Held{number} : ValueView{};
  };
  switch (type.id) {
    case TypeId::tinyint: return parse(std::int8_t{});
    case TypeId::smallint: return parse(std::int16_t{});
    case TypeId::integer: return parse(std::int32_t{});
    case TypeId::bigint: return parse(std::int64_t{});
    case TypeId::real: return parse(float{});
    case TypeId::double_precision: return parse(double{});
    default: break;
  }
  const std::optional<Int128> decimal = parse_decimal(text, type.precision, type.scale);
  return decimal ? *decimal : ValueView{};
}

Expr bind_value(Binding& call) {
  const DataType type = call.type(2).id == TypeId::string ? DataType{TypeId::string} : call.type(2);
  if (type.id != TypeId::string && type.id != TypeId::boolean && !type.is_number()) {
    throw_usage("JSON_VALUE returns text, a number or a BOOLEAN, not " + type.text() + "; cast its result instead");
  }
  for (const std::size_t fallback : {4, 6})
    call.arguments[fallback] = bind_cast(call.arguments[fallback], type, call.locale);
  return bind_views(call, type, 2, [type, search = Search(call)](TextArena&, Views values) mutable -> ValueView {
    Outcome outcome = search.run(values);
    if (outcome == Outcome::found && (search.single() == nullptr || !search.single()->is_scalar())) {
      outcome = search.miss("the value is not a scalar");
    } else if (outcome == Outcome::found) {
      if (const ValueView value = scalar_as(*search.single(), type); !is_absent(value)) return value;
      outcome = search.fail("the value does not fit the type after RETURNING");
    }
    const std::size_t clause = outcome == Outcome::empty ? 3 : 5;
    const Text behaviour = std::get<Text>(values[clause]);
    if (behaviour == "ERROR") search.raise();
    return behaviour == "DEFAULT" ? values[clause + 1] : ValueView{};
  });
}

/// As JSON text, or as an ARRAY<STRING>. If it `is_wrapped`, the array is the one element of another.
Text array_result(TextArena& arena, std::span<const JsonNode* const> elements, bool is_wrapped, bool as_array) {
  std::vector<ValueView> parts;
  TextArena nested;
  std::string text = "[";
  for (const JsonNode* element : elements) {
    if (text.size() > 1) text += ',';
    const std::size_t start = text.size();
    element->append_to(text);
    check_result_size(text.size());
    if (!as_array) continue;
    parts.push_back(element->kind() == Kind::null ? ValueView{}
                    : element->is_scalar()        ? element->text()
                                                  : nested.store(Text(text).substr(start)));
  }
  text += ']';
  if (is_wrapped) parts.assign(1, Text(text));
  return as_array ? pack_views(arena, parts) : arena.store(is_wrapped ? '[' + text + ']' : text);
}

Expr bind_query(Binding& call) {
  const bool as_array = call.type(2).id == TypeId::array;
  if ((as_array ? call.type(2).children[0] : call.type(2)).id != TypeId::string) {
    throw_usage("JSON_QUERY returns STRING or ARRAY<STRING>, not " + call.type(2).text());
  }
  if (as_array && (call.keyword(4) == "OBJECT" || call.keyword(5) == "OBJECT"))
    throw_usage("JSON_QUERY cannot return EMPTY OBJECT as an array");
  const DataType type = as_array ? DataType::array({TypeId::string}) : DataType{TypeId::string};
  return bind_views(call, type, 2,
                    [as_array, wrapper = call.keyword(3), search = Search(call)](TextArena& arena,
                                                                                 Views values) mutable -> ValueView {
                      Outcome outcome = search.run(values);
                      if (outcome == Outcome::found) {
                        const JsonNode* const node = search.single();
                        const bool is_wrapped = wrapper == "UNCONDITIONAL";
                        if (node == nullptr) return array_result(arena, search.picked(), is_wrapped, as_array);
                        if (node->kind() == Kind::array)
                          return array_result(arena, node->children(), is_wrapped, as_array);
                        if (wrapper != "WITHOUT") return array_result(arena, search.picked(), false, as_array);
                        if (std::string text; !node->is_scalar() && !as_array) {
                          node->append_to(text);
                          return arena.store(text);
                        }
                        outcome = node->is_scalar() ? search.miss("the value is a scalar")
                                                    : search.fail("the value is not an array");
                      }
                      const Text behaviour = std::get<Text>(values[outcome == Outcome::empty ? 4 : 5]);
                      if (behaviour == "ERROR") search.raise();
                      return behaviour == "ARRAY"    ? array_result(arena, {}, false, as_array)
                             : behaviour == "OBJECT" ? Text("{}")
                                                     : ValueView{};
                    });
}

using Members = std::map<std::string, std::string>;

std::string object_text(const Members& members) {
  std::string out = "{";
  for (const auto& [key, json] : members) {
    if (out.size() > 1) out += ',';
    append_json_string(out, key);
    out.append(":").append(json);
  }
  return out + '}';
}

/// Unlike the JSON format, these functions sort keys and keep a DECIMAL's trailing zeros.
std::string json_of(const DataType& type, const Value& value) {
  std::string out;
  if (is_null(value)) return "null";
  if (!type.is_nested()) {
    type.id == TypeId::decimal ? append_decimal(out, std::get<Int128>(value), type.scale)
                               : append_json(out, type, value);
    return out;
  }
  const std::vector<Value> parts = unpack(type, std::get<std::string>(value));
  Members members;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    std::string json = json_of(part_type(type, index), parts[index]);
    if (type.id == TypeId::array) {
      out.append(index == 0 ? "" : ",").append(json);
    } else if (type.id == TypeId::row) {
      members[type.names[index]] = std::move(json);
    } else if (index % 2 == 1) {
      const auto* const key = std::get_if<std::string>(&parts[index - 1]);
      members[key != nullptr && type.children[0].id == TypeId::string ? *key
                                                                      : json_of(type.children[0], parts[index - 1])] =
          std::move(json);
    }
  }
  return type.id == TypeId::array ? '[' + out + ']' : object_text(members);
}

/// The result of these is taken as JSON by another of them, where other text is quoted.
bool builds_json(const Expr& expression) {
  return expression->function == "JSON_OBJECT" || expression->function == "JSON_ARRAY" ||
         expression->function == "JSON";
}

/// Keeps the function's name on a call that has been folded into a literal, for builds_json().
Expr named(const Expr& result, const std::string& function) {
  Expression copy = *result;
  copy.function = function;
  return std::make_shared<const Expression>(std::move(copy));
}

Expr bind_build(Binding& call) {
  const bool is_object = call.name == "JSON_OBJECT";
  const std::size_t count = call.arguments.size();
  if (is_object && count % 2 == 0) call.refuse();
  std::vector<DataType> types;
  std::string raw;  // a last argument too, since it tells apart calls that are otherwise the same
  for (std::size_t index = 0; index < count; ++index) {
    if (is_object && index % 2 == 1) want_text(call, index);
    types.push_back(call.type(index));
    raw += builds_json(call.arguments[index]) ? 'j' : '-';
  }
  default_argument(call, count, raw);
  const auto build = [=, keeps_nulls = call.keyword(0) == "NULL"](std::span<Value> values) -> Value {
    Members members;
    std::string elements;
    for (std::size_t index = is_object ? 2 : 1; index < count; index += is_object ? 2 : 1) {
      const Value& value = values[index];
      if (is_object && is_null(values[index - 1])) throw_permanent("a key of JSON_OBJECT is NULL");
      if (is_null(value) && !keeps_nulls) continue;
      std::string json =
          raw[index] == 'j' && !is_null(value) ? std::get<std::string>(value) : json_of(types[index], value);
      if (is_object) {
        members[std::get<std::string>(values[index - 1])] = std::move(json);
      } else {
        elements.append(elements.empty() ? "" : ",").append(json);
      }
    }
    return is_object ? object_text(members) : '[' + elements + ']';
  };
  return named(bind_values(call, {TypeId::string}, 0, build), call.name);
}

Expr bind_json(Binding& call) {
  parse_first_argument(call);
  const auto normalize = [](TextArena& arena, Text bytes) -> MaybeText {
    const JsonDocument document(bytes);
    const Text text = document.text();
    if (text.find_first_not_of(" \t\r\n") == Text::npos) return std::nullopt;
    const JsonNode* const root = document.root();
    if (root == nullptr) throw_permanent("JSON: " + excerpt(text) + " is not valid JSON");
    std::string out;
    root->append_to(out);
    return arena.store(out);
  };
  return named(bind_text<Text>(call, normalize), call.name);
}

Text quote(TextArena& arena, Text text) {
  std::string out;
  append_json_string(out, text);
  check_result_size(out.size());
  return arena.store(out);
}

Expr bind_unquote(Binding& call) {
  return bind_text<Text>(call, [parser = JsonDocumentParser()](TextArena& arena, Text text) mutable {
    if (!text.starts_with('"') || !text.ends_with('"')) return text;
    const JsonNode* const root = JsonDocument(parser.parse(arena, text)).root();
    return root != nullptr ? root->text() : text;
  });
}

constexpr FunctionEntry json_entries[] = {
    {"IS JSON", "text IS JSON [VALUE | OBJECT | ARRAY | SCALAR]", 2, 2, bind_is_json},
    {"JSON_EXISTS", "JSON_EXISTS(text, path [... ON ERROR])", 2, 3, bind_exists},
    {"JSON_VALUE", "JSON_VALUE(text, path [RETURNING type] [... ON EMPTY] [... ON ERROR])", 7, 7, bind_value},
    {"JSON_QUERY", "JSON_QUERY(text, path [RETURNING type] [... WRAPPER] [... ON EMPTY] [... ON ERROR])", 6, 6,
     bind_query},
    {"JSON_OBJECT", "JSON_OBJECT(key VALUE value, ... [NULL | ABSENT ON NULL])", 1, SIZE_MAX, bind_build},
    {"JSON_ARRAY", "JSON_ARRAY(value, ... [NULL | ABSENT ON NULL])", 1, SIZE_MAX, bind_build},
    {"JSON", "JSON(text)", 1, 1, bind_json},
    {"JSON_STRING", "JSON_STRING(value)", 1, 1,
     [](Binding& call) {
       return bind_values(call, {TypeId::string}, 1,
                          [type = call.type(0)](std::span<Value> values) { return json_of(type, values[0]); });
     }},
    {"JSON_QUOTE", "JSON_QUOTE(text)", 1, 1, [](Binding& call) { return bind_text<Text>(call, quote); }},
    {"JSON_UNQUOTE", "JSON_UNQUOTE(text)", 1, 1, bind_unquote},
};

}  // namespace

std::span<const FunctionEntry> json_functions() { return json_entries; }

}  // namespace weir::sql

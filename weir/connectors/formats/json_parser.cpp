#include "weir/connectors/formats/json_parser.hpp"

#include <algorithm>
#include <bitset>
#include <utility>
#include <vector>

#include <simdjson.h>

#include "weir/connectors/formats/value_parser.hpp"
#include "weir/core/text.hpp"

namespace weir {

// The DOM interface, because only it picks the CPU's instructions at run time.
namespace dom = simdjson::dom;

/// The bind members return false after a fault, and on the way out each adds its step to the fault's field.
class JsonParser::Binder {
 public:
  explicit Binder(Spelling spelling) : spelling_(std::move(spelling)) {
    if (parser_.allocate(1024, max_json_depth + 1) != simdjson::SUCCESS) throw std::bad_alloc();
  }

  std::optional<Fault> parse(std::string_view text, std::size_t slack, const Type& type, void* value) {
    dom::element root;
    if (const auto error = parser_.parse(text.data(), text.size(), slack < simdjson::SIMDJSON_PADDING).get(root)) {
      return syntax_fault(error);
    }
    if (bind(root, type, value)) return std::nullopt;
    return std::move(fault_);
  }

 private:
  using FieldSet = std::bitset<256>;  // as many as WEIR_RECORD takes

  static Fault syntax_fault(simdjson::error_code error) {
    switch (error) {
      case simdjson::MEMALLOC: throw std::bad_alloc();
      case simdjson::UTF8_ERROR: return encoding_fault();
      case simdjson::DEPTH_ERROR:
        return {.error = "the record is nested more than " + std::to_string(max_json_depth) + " deep; flatten it"};
      case simdjson::NUMBER_ERROR:
        return {.error = "a number is malformed or does not fit in 64 bits; correct it, or write it as a string"};
      case simdjson::TAPE_ERROR:
        return {.error = "the record is not valid JSON; look for a missing comma or bracket, a comment, or a bare NaN"};
      default:
        return {.error =
                    std::string("the record is not valid JSON (") + simdjson::error_message(error) + "); correct it"};
    }
  }

  bool fail(std::string error) {
    fault_ = {.error = std::move(error)};
    return false;
  }
  bool fail_in(const std::string& step) {
    fault_.field = step + (fault_.field.empty() || fault_.field.starts_with('[') ? "" : ".") + fault_.field;
    return false;
  }
  bool check(dom::element json, Problem problem) { return problem == nullptr || refuse(json, problem); }
  bool refuse(dom::element json, const std::string& problem) {
    if (json.is_string()) return fail(shown(json.get_string().value_unsafe()) + " " + problem);
    return fail((json.is_object()  ? "an object"
                 : json.is_array() ? "an array"
                                   : simdjson::minify(json)) +
                " " + problem);
  }
  bool mismatch(dom::element json, const Type& type) {
    return refuse(json, "cannot be read as " + type.name + "; correct it, or " +
                            (json.is_null() ? "make the field a std::optional" : "change the field's type"));
  }

  bool bind(dom::element json, const Type& type, void* value) {
    if (is_scalar(type.kind)) return bind_scalar(json, type, value);
    if (is_container(type.kind)) type.container.clear(value);
    if (type.kind == Kind::optional) {
      return json.is_null() || add(type, value, [&](void* item) { return bind(json, *type.element, item); });
    }
    if (dom::object object; json.get(object) == simdjson::SUCCESS) {
      if (type.kind == Kind::map && is_scalar(type.element->fields[0].type->kind)) return bind_map(object, type, value);
      if (has_fields(type.kind) && type.fields.size() <= FieldSet().size()) return bind_record(object, type, value);
    } else if (dom::array array; json.get(array) == simdjson::SUCCESS && type.kind != Kind::record) {
      return bind_array(array, type, value);
    }
    return mismatch(json, type);
  }

  template <class Fill>
  static bool add(const Type& type, void* container, const Fill& fill) {
    bool filled = false;
    type.container.add(container, [&](void* item) { filled = fill(item); });
    return filled;
  }

  bool bind_scalar(dom::element json, const Type& type, void* value) {
    if (std::string_view text; json.get(text) == simdjson::SUCCESS) {
      return check(json, value_parser(type.kind)(text, spelling_, value));
    }
    if (json.is_bool() && type.kind == Kind::boolean) {
      *static_cast<bool*>(value) = json.get_bool().value_unsafe();
      return true;
    }
    if (!json.is_number() || type.kind == Kind::string) return mismatch(json, type);
    if (type.kind >= Kind::int8 && type.kind <= Kind::float64) {
      if (json.type() == dom::element_type::INT64) {
        return check(json, store_number(type.kind, json.get_int64().value_unsafe(), value));
      }
      if (json.type() == dom::element_type::DOUBLE) {
        return check(json, store_number(type.kind, json.get_double().value_unsafe(), value));
      }
    }
    const std::string digits =
        json.is_int64() ? std::to_string(json.get_int64().value_unsafe()) : simdjson::minify(json);
    return check(json, value_parser(type.kind)(digits, {.epoch_unit = spelling_.epoch_unit}, value));
  }

  bool bind_array(dom::array array, const Type& type, void* value) {
    if (type.kind == Kind::tuple && array.size() != type.fields.size()) {
      return fail("an array of " + format_count(array.size(), "value") + " cannot be read as " + type.name +
                  "; correct it, or change the tuple");
    }
    std::size_t index = 0;
    for (const dom::element json : array) {
      const bool bound = type.kind == Kind::tuple
                             ? bind(json, *type.fields[index].type, type.fields[index].in(value))
                             : add(type, value, [&](void* item) { return bind(json, *type.element, item); });
      if (!bound) return fail_in("[" + std::to_string(index) + "]");
      ++index;
    }
    return true;
  }

  bool bind_map(dom::object object, const Type& type, void* value) {
    const Field& key = type.element->fields[0];
    const Field& mapped = type.element->fields[1];
    for (const dom::key_value_pair member : object) {
      const std::size_t size = type.container.size(value);
      const bool bound = add(type, value, [&](void* item) {
        const Problem problem = value_parser(key.type->kind)(member.key, spelling_, key.in(item));
        return problem != nullptr ? fail(std::string("the key ") + problem)
                                  : bind(member.value, *mapped.type, mapped.in(item));
      });
      if (!bound || (type.container.size(value) == size && !repeated())) return fail_in("[" + shown(member.key) + "]");
    }
    return true;
  }

  bool repeated() { return fail("the key occurs twice; remove one"); }

  static std::size_t find_field(const Type& type, std::string_view key, std::size_t expected) {
    if (expected < type.fields.size() && type.fields[expected].name == key) return expected;
    return std::ranges::find(type.fields, key, &Field::name) - type.fields.begin();
  }

  bool bind_record(dom::object object, const Type& type, void* value) {
    FieldSet found;
    std::size_t count = 0;
    std::size_t expected = 0;
    for (const dom::key_value_pair member : object) {
      const std::size_t index = find_field(type, member.key, expected);
      if (index == type.fields.size()) continue;
      const Field& field = type.fields[index];
      if (!(found[index] ? repeated() : bind(member.value, *field.type, field.in(value)))) return fail_in(field.name);
      found[index] = true;
      expected = index + 1;
      ++count;
    }
    const bool has_other_keys = count < object.size();
    for (std::size_t index = 0; count < type.fields.size() && index < type.fields.size(); ++index) {
      const Field& field = type.fields[index];
      if (!found[index] && !bind_unmatched(object, has_other_keys, type, field, value)) return fail_in(field.name);
    }
    return true;
  }

  /// A field that no key spells exactly takes the one that differs only in letter case or punctuation.
  bool bind_unmatched(dom::object object, bool has_other_keys, const Type& type, const Field& field, void* value) {
    std::optional<dom::element> match;
    if (has_other_keys) {
      for (const dom::key_value_pair member : object) {
        if (!is_same_name(member.key, field.name) || find_field(type, member.key, 0) < type.fields.size()) continue;
        if (match) return fail("several keys differ from it only in case or punctuation; spell one exactly");
        match = member.value;
      }
    }
    if (match) return bind(*match, *field.type, field.in(value));
    if (field.type->kind == Kind::optional) {
      field.type->container.clear(field.in(value));
      return true;
    }
    std::vector<std::string> keys;
    for (const dom::key_value_pair member : object) keys.emplace_back(shortened(member.key, 60));
    return fail("the key is missing; add it, or make the field a std::optional" + did_you_mean(field.name, keys));
  }

  Spelling spelling_;
  dom::parser parser_;
  Fault fault_;
};

JsonParser::JsonParser(Spelling spelling) : binder_(std::make_unique<Binder>(std::move(spelling))) {}

JsonParser::~JsonParser() = default;

std::optional<Fault> JsonParser::parse(std::string_view text, std::size_t slack, const Type& type, void* value) {
  return binder_->parse(text, slack, type, value);
}

}  // namespace weir

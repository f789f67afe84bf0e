#include "weir/state/schema.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

/// A subtree of a schema.
class Shape {
 public:
  explicit Shape(const Schema& schema, std::size_t at = 0) : schema_(&schema), at_(at) {}

  const SchemaNode* operator->() const { return &schema_->at(at_); }
  Shape first_child() const { return Shape(*schema_, at_ + 1); }
  Shape next_sibling() const {
    std::size_t next = at_;
    for (std::size_t open = 1; open > 0; --open) open += schema_->at(next++).children;
    return Shape(*schema_, next);
  }
  template <class Visit>
  void for_each_child(const Visit& visit) const {
    Shape child = first_child();
    for (std::uint32_t i = 0; i < (*this)->children; ++i) {
      if (i > 0) child = child.next_sibling();
      visit(child, i);
    }
  }

 private:
  const Schema* schema_;
  std::size_t at_;
};

void add_nodes(const Type& type, const std::string& name, Schema& schema) {
  schema.push_back({type.kind, name, static_cast<std::uint32_t>(is_container(type.kind) ? 1 : type.fields.size())});
  if (is_container(type.kind)) add_nodes(*type.element, "", schema);
  for (const Field& field : type.fields) add_nodes(*field.type, field.name, schema);
}

std::string describe(Shape shape) {
  std::vector<std::string> parts;
  shape.for_each_child([&](Shape child, std::uint32_t) {
    parts.push_back((shape->kind == Kind::record ? child->name + ": " : "") + describe(child));
  });
  if (shape->kind == Kind::record) return "{" + join(parts) + "}";
  if (shape->kind == Kind::tuple) return "(" + join(parts) + ")";
  return kind_name(shape->kind) + (parts.empty() ? "" : "<" + parts[0] + ">");
}

void compare(Shape stored, Shape wanted, const std::string& field, SchemaFit& result) {
  if (stored->kind != wanted->kind || (stored->kind != Kind::record && stored->children != wanted->children)) {
    result.conflict =
        (field.empty() ? "it" : "'" + field + "'") + " was " + describe(stored) + " and is now " + describe(wanted);
    return;
  }
  stored.for_each_child([&](Shape child, std::uint32_t) {
    bool found = false;
    wanted.for_each_child([&](Shape candidate, std::uint32_t) {
      if (candidate->name != child->name) return;
      found = true;
      compare(child, candidate, stored->kind == Kind::record ? child->name : field, result);
    });
    if (!found) result.dropped_fields.push_back(child->name);
  });
}

template <class Float>
std::string render_float(Float value) {
  return std::isfinite(value) ? fmt::format("{}", value) : fmt::format("\"{}\"", value);
}

std::string render_fixed(Kind kind, ByteReader& in) {
  std::string text = "\"";
  switch (kind) {
    case Kind::boolean: return in.read_fixed<std::uint8_t>() != 0 ? "true" : "false";
    case Kind::int8: return std::to_string(in.read_fixed<std::int8_t>());
    case Kind::int16: return std::to_string(in.read_fixed<std::int16_t>());
    case Kind::int32: return std::to_string(in.read_fixed<std::int32_t>());
    case Kind::uint8: return std::to_string(in.read_fixed<std::uint8_t>());
    case Kind::uint16: return std::to_string(in.read_fixed<std::uint16_t>());
    case Kind::uint32: return std::to_string(in.read_fixed<std::uint32_t>());
    case Kind::uint64: return std::to_string(in.read_fixed<std::uint64_t>());
    case Kind::float32: return render_float(in.read_fixed<float>());
    case Kind::float64: return render_float(in.read_fixed<double>());
    case Kind::timestamp: append_timestamp(text, from_millis(in.read_fixed<std::int64_t>())); return text + '"';
    case Kind::date: append_date(text, Date{Date::duration{in.read_fixed<std::int64_t>()}}); return text + '"';
    default: return std::to_string(in.read_fixed<std::int64_t>());
  }
}

/// Elements without fields take no bytes, so the end of the data would not stop a wrong count of them.
std::uint64_t read_count(ByteReader& in) {
  constexpr std::uint64_t most_empty_elements = 4096;
  const std::uint64_t count = in.read_varint();
  if (count > in.rest().size() + most_empty_elements) throw_permanent("stored data lacks elements that it announces");
  return count;
}

void render(Shape shape, ByteReader& in, std::string& out) {
  if (is_fixed_width(shape->kind)) {
    out += render_fixed(shape->kind, in);
  } else if (shape->kind == Kind::string) {
    append_json_string(out, in.read_sized());
  } else if (shape->kind == Kind::optional) {
    if (in.read_varint() != 0) return render(shape.first_child(), in, out);
    out += "null";
  } else if (is_container(shape->kind)) {
    out += '[';
    for (std::uint64_t left = read_count(in); left > 0; --left) {
      render(shape.first_child(), in, out);
      if (left > 1) out += ',';
    }
    out += ']';
  } else {
    const bool named = shape->kind == Kind::record;
    out += named ? '{' : '[';
    shape.for_each_child([&](Shape child, std::uint32_t index) {
      if (index > 0) out += ',';
      if (named) {
        append_json_string(out, child->name);
        out += ':';
      }
      render(child, in, out);
    });
    out += named ? '}' : ']';
  }
}

void convert(Shape stored, const Type& type, void* object, ByteReader& in) {
  if (is_container(type.kind)) {
    type.container.clear(object);
    for (std::uint64_t left = in.read_varint(); left > 0; --left) {
      type.container.add(object, [&](void* item) { convert(stored.first_child(), *type.element, item, in); });
    }
  } else if (has_fields(type.kind)) {
    stored.for_each_child([&](Shape child, std::uint32_t) {
      const auto field = std::ranges::find(type.fields, child->name, &Field::name);
      if (field != type.fields.end()) return convert(child, *field->type, field->in(object), in);
      std::string skipped;
      render(child, in, skipped);
    });
  } else {
    decode(type, object, in);
  }
}

}  // namespace

Schema schema_of(const Type& type) {
  Schema schema;
  add_nodes(type, "", schema);
  return schema;
}

std::string describe(const Schema& schema) { return describe(Shape(schema)); }

SchemaFit fit(const Schema& stored, const Schema& wanted) {
  SchemaFit result;
  compare(Shape(stored), Shape(wanted), "", result);
  return result;
}

void decode_stored(const Schema& stored, const Type& type, void* object, ByteReader& in) {
  convert(Shape(stored), type, object, in);
}

void render_stored(const Schema& stored, ByteReader& in, std::string& out) { render(Shape(stored), in, out); }

std::string render_key(const Schema& schema, std::string_view key) {
  std::string json;
  ByteReader in(key);
  schema.front().kind == Kind::string ? append_json_string(json, key) : render_stored(schema, in, json);
  return json;
}

}  // namespace weir

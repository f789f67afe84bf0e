// C++ records as rows of a table.
#include "weir/connectors/postgres/postgres.hpp"

#include <charconv>

#include "weir/connectors/formats/value_parser.hpp"
#include "weir/connectors/formats/value_text.hpp"
#include "weir/connectors/postgres/connection.hpp"
#include "weir/connectors/postgres/literals.hpp"
#include "weir/core/number_kinds.hpp"

namespace weir::postgres {
namespace {

bool is_byte_list(const Type& type) { return type.kind == Kind::list && type.element->kind == Kind::uint8; }

bool is_array(const Type& type) {
  return type.kind == Kind::optional ? is_array(*type.element) : type.kind == Kind::list && !is_byte_list(type);
}

Family family_of(const Type& type, const std::string& field) {
  switch (type.kind) {
    case Kind::boolean: return Family::boolean;
    case Kind::float32:
    case Kind::float64: return Family::number;
    case Kind::timestamp: return Family::timestamp;
    case Kind::date: return Family::date;
    case Kind::duration: return Family::interval;
    case Kind::string: return Family::text;
    case Kind::optional:
    case Kind::list: return is_byte_list(type) ? Family::bytes : family_of(*type.element, field);
    case Kind::map:
    case Kind::tuple:
    case Kind::record:
      throw_usage("the field '" + field + "' holds a " + type.name +
                  ", which PostgreSQL has no type for; use a string of JSON");
    default: return Family::integer;
  }
}

bool append_literal(std::string& out, const Type& type, const void* value);

void append_list(std::string& out, const Type& type, const void* list) {
  if (is_byte_list(type)) {
    std::string bytes;
    type.container.for_each(list, [&](const void* byte) { bytes += *static_cast<const char*>(byte); });
    return append_bytea(out, bytes);
  }
  ArrayWriter array(out);
  type.container.for_each(list, [&](const void* element) {
    array.add(is_array(*type.element), [&] { return append_literal(out, *type.element, element); });
  });
  array.finish();
}

/// Returns false for NULL.
bool append_literal(std::string& out, const Type& type, const void* value) {
  const std::size_t start = out.size();
  if (type.kind == Kind::optional) {
    const void* const inner = optional_value(type, value);
    return inner != nullptr && append_literal(out, *type.element, inner);
  }
  if (type.kind == Kind::list) {
    append_list(out, type, value);
  } else if (type.kind == Kind::duration) {
    append_interval(out, static_cast<const Duration*>(value)->count(), false);
  } else {
    append_scalar(out, type.kind, value);
    if (type.kind == Kind::timestamp || type.kind == Kind::date) respell_year_zero(out, start);
  }
  return true;
}

bool parse_literal(std::string_view text, const Type& type, void* value);

bool parse_element(std::string_view text, const Type& type, void* container) {
  bool is_good = false;
  type.container.add(container, [&](void* element) { is_good = parse_literal(text, *type.element, element); });
  return is_good;
}

bool parse_list(std::string_view text, const Type& type, void* list) {
  if (!is_byte_list(type))
    return read_array(text, is_array(*type.element),
                      [&](std::string_view part) { return parse_element(part, type, list); });
  const std::optional<std::string> bytes = parse_bytea(text);
  for (const char byte : bytes.value_or(""))
    type.container.add(list, [&](void* element) { *static_cast<char*>(element) = byte; });
  return bytes.has_value();
}

bool parse_literal(std::string_view text, const Type& type, void* value) {
  // A field may start with a value of its own.
  if (is_container(type.kind)) type.container.clear(value);
  if (text.data() == nullptr) return type.kind == Kind::optional;
  switch (type.kind) {
    case Kind::optional: return parse_element(text, type, value);
    case Kind::list: return parse_list(text, type, value);
    case Kind::string: *static_cast<std::string*>(value) = text; return true;
    case Kind::boolean: *static_cast<bool*>(value) = text == "t"; return true;
    case Kind::timestamp:
    case Kind::date: return value_parser(type.kind)(to_iso_8601(text), {}, value) == nullptr;
    case Kind::duration: {
      const std::optional<std::int64_t> millis = parse_interval(text, false);
      *static_cast<Duration*>(value) = Duration(millis.value_or(0));
      return millis.has_value();
    }
    default:
      return with_number_type(type.kind, [&]<class T>(T /*zero*/) {
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), *static_cast<T*>(value));
        return error == std::errc{} && end == text.data() + text.size();
      });
  }
}

class RecordCodec final : public RowDecoder, public RowEncoder {
 public:
  explicit RecordCodec(const Type& type, const std::string& deleted_if = {}) {
    for (const Field& field : type.fields) {
      if (field.name == deleted_if && field.type->kind == Kind::boolean) {
        deleted_if_ = field;
        continue;
      }
      fields_.push_back(field);
      columns_.push_back({field.name, field.type->name, family_of(*field.type, field.name), is_array(*field.type)});
    }
    if (type.kind != Kind::record || fields_.empty())
      throw_usage("a row of PostgreSQL is a struct with WEIR_RECORD, whose fields name the columns, and not " +
                  type.name);
    if (!deleted_if.empty() && !deleted_if_) throw_usage(type.name + " has no field '" + deleted_if + "' of type bool");
  }

  std::vector<JobColumn> columns() const override { return columns_; }

  void decode(const Result& result, std::size_t first, std::size_t count, Column& out) const override {
    for (std::size_t row = first; row < first + count; ++row) {
      void* const record = out.add();
      for (std::size_t index = 0; index < fields_.size(); ++index) {
        const std::string_view text = result.at(row, index);
        if (!parse_literal(text, *fields_[index].type, fields_[index].in(record))) throw_unfit(columns_[index], text);
      }
    }
  }

  void append(std::string& out, const Column& rows, std::size_t row,
              std::span<const std::size_t> columns) const override {
    append_copy_line(out, columns_, columns, [&](std::size_t index) {
      return append_literal(out, *fields_[index].type, fields_[index].in(rows.at(row)));
    });
  }

  bool deletes(const Column& rows, std::size_t row) const override {
    return deleted_if_ && *static_cast<const bool*>(deleted_if_->in(rows.at(row)));
  }

 private:
  std::vector<Field> fields_;
  std::vector<JobColumn> columns_;
  std::optional<Field> deleted_if_;
};

}  // namespace
}  // namespace weir::postgres

namespace weir {

std::shared_ptr<const Source> PostgresTable::scan(const Type& type) const {
  return postgres::make_scan(address_, scan_, std::make_shared<postgres::RecordCodec>(type));
}

AnySink PostgresTable::upsert(std::vector<std::string> key, const std::string& deleted_if) const {
  if (key.empty() && !deleted_if.empty()) throw_usage("rows are deleted by their key, so upsert() needs one");
  return {postgres::make_sink(address_, std::move(key), [deleted_if](const Type& type) {
    return std::make_shared<postgres::RecordCodec>(type, deleted_if);
  })};
}

}  // namespace weir

#include "weir/connectors/formats/csv_binding.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

bool is_absent(std::string_view text, const Type& type) {
  return type.kind == Kind::string ? text.empty() : trimmed(text).empty();
}

}  // namespace

CsvBinding::CsvBinding(const Type& type, DecoderOptions options) : type_(type), options_(std::move(options)) {
  if (options_.delimiter && std::string_view("\"\r\n").find(*options_.delimiter) != std::string_view::npos) {
    throw_usage("a quote or a line end cannot be the delimiter of CSV");
  }
  if (takes_whole_rows()) {
    const Type& item = *type.element;
    const bool fits = type.kind == Kind::list ? is_scalar(item.kind)
                                              : options_.has_header && item.fields[0].type->kind == Kind::string &&
                                                    is_scalar(item.fields[1].type->kind);
    if (!fits) throw_usage("a CSV row fills a list of single values or, with a header, a map; not " + type.name);
    all_optional_ = false;
  } else {
    root_ = describe(type, 0, "", false);
  }
  std::vector<std::string> fields;
  fields.reserve(cells_.size());
  for (const WantedColumn& cell : cells_) fields.push_back(cell.field);
  for (const auto& [field, name] : options_.columns) {
    if (!goes_by_name()) throw_usage(".column() needs a header, and a struct as the row type");
    const auto cell = std::ranges::find(cells_, field, &WantedColumn::field);
    if (cell == cells_.end()) throw_usage(type.name + " has no field '" + field + "'" + did_you_mean(field, fields));
    cell->name = trimmed(name);
  }
}

CsvBinding::Part CsvBinding::describe(const Type& type, std::size_t offset, const std::string& name, bool is_optional) {
  Part part{&type, offset, cells_.size(), 0, is_scalar(type.kind) ? value_parser(type.kind) : nullptr};
  if (type.kind == Kind::optional) {
    part.parts.push_back(describe(*type.element, 0, name, true));
  } else if (has_fields(type.kind)) {
    for (const Field& field : type.fields) {
      const std::string path = name.empty() ? field.name : name + "." + field.name;
      part.parts.push_back(describe(*field.type, field.offset, path, is_optional));
    }
  } else {
    cells_.push_back({name, name});
    all_optional_ = all_optional_ && is_optional;
    if (part.parse == nullptr && !json_) json_ = std::make_unique<JsonParser>(options_.spelling);
  }
  part.end_cell = cells_.size();
  return part;
}

std::optional<FoundHeader> CsvBinding::find_header(std::string_view bytes, bool is_last) const {
  return find_csv_header(bytes, is_last, options_, std::span(cells_).first(goes_by_name() ? cells_.size() : 0),
                         cells_.size());
}

void CsvBinding::use_header(CsvHeader header) {
  header_ = std::move(header);
  const std::vector<std::string>& names = header_.names;
  columns_.resize(cells_.size());
  std::iota(columns_.begin(), columns_.end(), 0);
  if (goes_by_name()) {
    std::ranges::transform(cells_, columns_.begin(), [&](const auto& cell) { return find_column(header_, cell); });
  }
  width_ = least_width_ = std::max(names.size(), goes_by_name() ? 0 : cells_.size());
  // A delimiter at the end of the header makes no column.
  while (least_width_ > cells_.size() && least_width_ <= names.size() && names[least_width_ - 1].empty()) {
    --least_width_;
  }
  if (type_.kind == Kind::map) {
    std::set<std::string_view> seen;
    for (const std::string& name : std::span(names).first(least_width_)) {
      if (!seen.insert(name).second) throw_permanent("the header has two columns " + shown(name) + "; rename one");
    }
    width_ = least_width_;
  }
  if (options_.has_header && !goes_by_name()) check_header_is_not_data();
}

/// Where names are not matched, a missing header would silently cost the first row.
void CsvBinding::check_header_is_not_data() {
  const auto is_value = [&](const std::string& name) {
    double number = 0;
    Timestamp time;
    return value_parser(Kind::float64)(name, options_.spelling, &number) == nullptr ||
           value_parser(Kind::timestamp)(name, options_.spelling, &time) == nullptr;
  };
  const auto expects_value = [&](const Part& part, const auto& self) -> bool {
    if (part.parse == nullptr) return std::ranges::any_of(part.parts, [&](const Part& p) { return self(p, self); });
    return part.type->kind != Kind::string && part.first_cell < header_.names.size() &&
           is_value(header_.names[part.first_cell]);
  };
  const bool is_data = type_.kind == Kind::list
                           ? type_.element->kind != Kind::string && std::ranges::all_of(header_.names, is_value)
                           : expects_value(root_, expects_value);
  if (is_data) throw_permanent("the first row holds values, not names; add .no_header() to the source");
}

template <class Fill>
bool CsvBinding::each_row(std::span<const CsvRow> rows, void* value, const Fill& fill) const {
  const std::size_t stride = type_.size;
  for (const CsvRow& row : rows) {
    if (!fill(row, value)) return false;
    value = static_cast<std::byte*>(value) + stride;
  }
  return true;
}

bool CsvBinding::fill(CsvScanner& scanner, std::span<const CsvRow> rows, void* values) {
  scanner_ = &scanner;
  for (const CsvRow& row : rows) {
    if (row.size != width_ && type_.kind != Kind::list && !check_width(row)) return false;
  }
  if (!takes_whole_rows()) return fill_part(root_, rows, values);
  return each_row(rows, values, [this](const CsvRow& row, void* value) { return fill_whole_row(row, value); });
}

bool CsvBinding::check_width(const CsvRow& row) {
  bool fits = row.size >= least_width_;
  for (std::size_t column = width_; column < row.size; ++column) fits = fits && trimmed(row.cell(column)).empty();
  if (fits) return true;
  fault_ = {.error =
                "the row has " + format_count(row.size, "cell") + " instead of " + format_count(width_) +
                (row.size < width_ ? "; add the missing ones" : "; put quotes round text that holds the delimiter")};
  return false;
}

[[gnu::always_inline]] inline std::string_view CsvBinding::text_at(const CsvRow& row, std::size_t column) const {
  if (column >= row.size) return {};
  const std::string_view cell = row.cell(column);
  return scanner_->value(header_.is_padded ? trimmed(cell) : cell);
}

bool CsvBinding::fill_part(const Part& part, std::span<const CsvRow> rows, void* value) {
  if (has_fields(part.type->kind)) {
    return std::ranges::all_of(part.parts, [&](const Part& field) {
      return fill_part(field, rows, static_cast<std::byte*>(value) + field.offset);
    });
  }
  const bool is_optional = part.type->kind == Kind::optional;
  const Part& item = is_optional ? part.parts[0] : part;
  if (item.parse == nullptr) {
    return each_row(rows, value, [&](const CsvRow& row, void* to) {
      return is_optional ? fill_optional(part, row, to) : fill_from_json(part, row, to);
    });
  }
  return each_row(
      rows, value, [&, column = columns_[part.first_cell], parse = item.parse](const CsvRow& row, void* to) {
        const std::string_view text = text_at(row, column);
        Problem problem = nullptr;
        if (!is_optional) {
          problem = parse(text, options_.spelling, to);
        } else if (is_absent(text, *item.type)) {
          part.type->container.clear(to);
        } else {
          part.type->container.add(to, [&](void* present) { problem = parse(text, options_.spelling, present); });
        }
        return problem == nullptr || refuse(cells_[part.first_cell].field, text, problem);
      });
}

bool CsvBinding::fill_optional(const Part& part, const CsvRow& row, void* value) {
  const Part& item = part.parts[0];
  for (std::size_t cell = part.first_cell; cell < part.end_cell; ++cell) {
    if (is_absent(text_at(row, columns_[cell]), *item.type)) continue;
    bool filled = false;
    part.type->container.add(value, [&](void* present) { filled = fill_part(item, {&row, 1}, present); });
    return filled;
  }
  part.type->container.clear(value);
  return true;
}

bool CsvBinding::fill_from_json(const Part& part, const CsvRow& row, void* value) {
  const std::string& field = cells_[part.first_cell].field;
  const std::string_view text = text_at(row, columns_[part.first_cell]);
  if (trimmed(text).empty()) return refuse(field, text, nullptr);
  const std::optional<Fault> fault = json_->parse(text, 0, *part.type, value);
  if (fault) fault_ = {field + fault->field, fault->error};
  return !fault;
}

bool CsvBinding::fill_whole_row(const CsvRow& row, void* value) {
  const bool is_map = type_.kind == Kind::map;
  const Field item =
      is_map ? Field{{}, type_.element->fields[1].type, type_.element->fields[1].offset} : Field{{}, type_.element, 0};
  const ValueParser parse = value_parser(item.type->kind);
  for (std::size_t column = 0; column < (is_map ? width_ : row.size); ++column) {
    const std::string_view text = text_at(row, column);
    Problem problem = nullptr;
    type_.container.add(value, [&](void* to) {
      if (is_map) *static_cast<std::string*>(type_.element->fields[0].in(to)) = header_.names[column];
      problem = parse(text, options_.spelling, item.in(to));
    });
    if (problem == nullptr) continue;
    return refuse(is_map ? header_.names[column] : "[" + std::to_string(column) + "]", text, problem);
  }
  return true;
}

bool CsvBinding::refuse(std::string field, std::string_view text, Problem problem) {
  fault_ = {std::move(field), trimmed(text).empty() ? "the cell is empty; fill it, or make the field a std::optional"
                                                    : shown(text) + " " + problem};
  return false;
}

}  // namespace weir

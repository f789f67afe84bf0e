#include "weir/connectors/files/partition_path.hpp"

#include <algorithm>
#include <array>

#include "weir/connectors/formats/value_text.hpp"
#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

constexpr std::size_t max_name_bytes = 255;
constexpr std::string_view no_value = "__HIVE_DEFAULT_PARTITION__";

constexpr std::array<bool, 256> needs_escape = [] {
  std::array<bool, 256> table{};
  std::fill_n(table.begin(), ' ', true);
  for (const unsigned char byte : std::string_view("\"#%'*/:<=>?[\\]^{|}~\x7f")) table[byte] = true;
  return table;
}();

const Field& find_field(const Type& type, const std::string& name) {
  const auto found = std::ranges::find(type.fields, name, &Field::name);
  if (found == type.fields.end()) {
    std::vector<std::string> names;
    for (const Field& field : type.fields) names.push_back(field.name);
    throw_usage("cannot partition by '" + name + "': " + type.name + " has " +
                (names.empty() ? "no fields" : "only the fields " + join(names)) + did_you_mean(name, names));
  }
  const Type& value = found->type->kind == Kind::optional ? *found->type->element : *found->type;
  if (is_container(value.kind) || has_fields(value.kind)) {
    throw_usage("cannot partition by '" + name + "', which is a " + value.name + "; use a string, number or time");
  }
  return *found;
}

}  // namespace

void append_path_escaped(std::string& out, std::string_view text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  for (const char letter : text) {
    if (const auto byte = static_cast<unsigned char>(letter); needs_escape[byte]) {
      out += {'%', digits[byte / 16], digits[byte % 16]};
    } else {
      out += letter;
    }
  }
}

PartitionPath::PartitionPath(const Type& type, const std::vector<std::string>& field_names) {
  for (const std::string& name : field_names) {
    if (std::ranges::count(field_names, name) > 1) throw_usage("cannot partition by '" + name + "' twice");
    Level& level = levels_.emplace_back(Level{&find_field(type, name), "/"});
    append_path_escaped(level.prefix, name);
    level.prefix += '=';
  }
}

const std::string& PartitionPath::of(const void* record) {
  path_.clear();
  for (const auto& [field, prefix] : levels_) {
    const Type* type = field->type;
    const void* value = field->in(record);
    if (type->kind == Kind::optional) {
      value = optional_value(*type, value);
      type = type->element;
    }
    value_.clear();
    if (value != nullptr) append_scalar(value_, type->kind, value);

    const std::size_t name_start = path_.size() + 1;
    path_ += prefix;
    append_path_escaped(path_, value_.empty() ? no_value : value_);
    if (path_.size() - name_start > max_name_bytes) {
      throw_permanent("the partition folder '" + path_.substr(name_start, 40) + "...' has a name of more than " +
                      std::to_string(max_name_bytes) + " bytes; shorten '" + field->name + "' before the sink");
    }
  }
  return path_;
}

}  // namespace weir

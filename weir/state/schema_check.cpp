#include "weir/state/schema_check.hpp"

namespace weir {

bool is_well_formed(const Schema& schema) {
  constexpr std::size_t deepest = 256;
  std::vector<std::uint32_t> missing{1};  // for each open node, how many of its children are yet to come
  for (const SchemaNode& node : schema) {
    if (missing.empty() || missing.size() > deepest || node.kind > Kind::record) return false;
    if (!has_fields(node.kind) && node.children != (is_container(node.kind) ? 1 : 0)) return false;
    --missing.back();
    missing.push_back(node.children);
    while (!missing.empty() && missing.back() == 0) missing.pop_back();
  }
  return missing.empty();
}

}  // namespace weir

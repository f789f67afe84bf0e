#include "weir/state/state.hpp"

#include "weir/state/state_store.hpp"

namespace weir {

Table& TableFamily::at(std::int64_t space) {
  std::unique_ptr<Table>& table = tables_[space];
  if (!table) table = store_.make_table(type_, checkpointed_);
  return *table;
}

void TableFamily::drop(std::int64_t space) {
  if (const auto node = tables_.extract(space)) node.mapped()->discard_spilled();
}

StateDescription StateRegistry::describe(const std::string& name, const Type& type, Scope scope,
                                         const std::string& meaning) const {
  StateDescription description = common_;
  description.name = name;
  description.scope = scope;
  description.value = schema_of(type);
  if (scope == Scope::broadcast) {
    description.key.clear();
    description.meaning.clear();
  }
  if (!meaning.empty()) description.meaning += (description.meaning.empty() ? "" : "; ") + meaning;
  return description;
}

TableFamily& StateRegistry::tables(const std::string& name, const Type& type, Scope scope, const std::string& meaning) {
  return store_->declare_tables(describe(name, type, scope, meaning), type);
}

TableFamily& StateRegistry::scratch(const Type& type) { return store_->declare_scratch(type); }

Column& StateRegistry::list(const std::string& name, const Type& type, Scope scope, const std::string& meaning) {
  return store_->declare_list(describe(name, type, scope, meaning), type, true);
}

const Column& StateRegistry::restored_list(const std::string& name, const Type& type, Scope scope) {
  return store_->declare_list(describe(name, type, scope, {}), type, false);
}

std::size_t StateRegistry::memory_budget() const { return store_->setup().memory_budget; }

GroupRange StateRegistry::groups() const { return store_->groups(); }

std::uint64_t StateRegistry::restored_checkpoint() const { return store_->restored_checkpoint(); }

void StateRegistry::make_room() { store_->make_room(); }

}  // namespace weir

#include "weir/operators/state_handles.hpp"

namespace weir::detail {

void StateHandle::attach_keyed(const Type& type, const std::string& kind, std::function<void()> purge) {
  if (is_attached()) table_ = &scope_->keyed_table(name_, type, kind, ttl_, std::move(purge));
}

void StateHandle::attach_broadcast(const Type& type, const std::string& kind) {
  if (is_attached()) table_ = &scope_->operator_context().state().table(name_, type, Scope::broadcast, kind);
}

void StateHandle::throw_detached() const {
  throw_permanent("the state '" + name_ + "' works only as a member of a function that is given to process(...)");
}

std::string map_kind(const Type& key) { return "map from " + describe(schema_of(key)); }

}  // namespace weir::detail

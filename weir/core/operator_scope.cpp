#include "weir/core/operator_scope.hpp"

namespace weir {
namespace {

thread_local OperatorScope* current_scope = nullptr;

}  // namespace

OperatorScope* OperatorScope::current() { return current_scope; }

OperatorScope::Entered::Entered(OperatorScope& scope) : outer_(std::exchange(current_scope, &scope)) {}

OperatorScope::Entered::~Entered() { current_scope = outer_; }

}  // namespace weir

// ORDER BY and OVER for a bounded input, which is sorted when it has ended.
#pragma once

#include <memory>

#include "weir/sql/operators/time_operators.hpp"

namespace weir::sql {

std::unique_ptr<Operator> make_sort(OperatorContext& context, const SortSpec& spec);
std::unique_ptr<Operator> make_sorted_over(OperatorContext& context, const OverSpec& spec);

}  // namespace weir::sql

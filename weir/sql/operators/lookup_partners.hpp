// Where a lookup join gets the right rows that have the keys of its left rows.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "weir/operators/operator.hpp"
#include "weir/sql/operators/lookup_join.hpp"

namespace weir::sql {

struct Partners {
  Frame rows;
  std::vector<std::uint32_t> first;  // for each left row, or no_row
  std::vector<std::uint32_t> next;   // for each of `rows`, or no_row
};

class PartnerSource {
 public:
  virtual ~PartnerSource() = default;
  virtual void open() {}
  /// The batch has rows. The result lasts until the next call.
  virtual const Partners& partners_of(const Batch& batch) = 0;
};

/// It declares state. `spec` and `context` outlive it.
std::unique_ptr<PartnerSource> make_partner_source(const LookupSpec& spec, OperatorContext& context);

}  // namespace weir::sql

#include "weir/connectors/basic/generator.hpp"

#include <cmath>
#include <limits>

#include "weir/core/error.hpp"

namespace weir::detail {

IndexedSourceSpec generator_spec(std::function<void(Column&, const IndexRun&)> fill) {
  return {.name = "generator",
          .version = "endless",
          .layout = IndexedSourceSpec::Layout::round_robin,
          .last = std::numeric_limits<std::int64_t>::max(),
          .endless = true,
          .fill = std::move(fill)};
}

void set_count(IndexedSourceSpec& spec, std::int64_t count) {
  if (count < 0) throw_usage("a generator's count() must be 0 or more, not " + std::to_string(count));
  spec.version = "count " + std::to_string(count);
  spec.last = count - 1;
  spec.endless = false;
}

void set_rate(IndexedSourceSpec& spec, double per_second) {
  if (!std::isfinite(per_second) || per_second <= 0) {
    throw_usage("a generator's per_second() must be a number above 0; leave it out to run at full speed");
  }
  spec.per_second = per_second;
}

}  // namespace weir::detail

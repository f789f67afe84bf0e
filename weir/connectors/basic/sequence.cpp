#include "weir/connectors/basic/sequence.hpp"

#include "weir/connectors/basic/indexed_source.hpp"
#include "weir/core/error.hpp"

namespace weir {
namespace {

void fill_numbers(Column& out, const detail::IndexRun& run) {
  out.generate<std::int64_t>(run.count,
                             [first = run.first](std::size_t row) { return static_cast<std::int64_t>(first + row); });
}

}  // namespace

SourceOf<std::int64_t> sequence(std::int64_t first, std::int64_t last) {
  const std::string range = std::to_string(first) + " to " + std::to_string(last);
  if (first > last) throw_usage("a sequence cannot count from " + range + "; give the smaller number first");
  return {detail::make_indexed_source({.name = "sequence",
                                       .version = range,
                                       .layout = detail::IndexedSourceSpec::Layout::ranges,
                                       .first = first,
                                       .last = last,
                                       .fill = fill_numbers})};
}

}  // namespace weir

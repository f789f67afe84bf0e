// A source that computes each record from its index 0, 1, 2, ..., as fast as it can or at a steady rate.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "weir/connectors/basic/indexed_source.hpp"

namespace weir {
namespace detail {

/// An endless, unpaced generator, and the changes that its builder makes.
IndexedSourceSpec generator_spec(std::function<void(Column&, const IndexRun&)> fill);
void set_count(IndexedSourceSpec& spec, std::int64_t count);
void set_rate(IndexedSourceSpec& spec, double per_second);

template <class Function>
auto generate_row(const Function& function, const IndexRun& run, std::size_t row) {
  if constexpr (std::invocable<const Function&, std::int64_t>) {
    return function(run.index(row));
  } else {
    return function(run.index(row), run.due(row));
  }
}

}  // namespace detail

template <Record T>
class Generator {
 public:
  using Row = T;

  explicit Generator(detail::IndexedSourceSpec spec) : spec_(std::move(spec)) {}

  /// Ends after this many records in all.
  Generator& count(std::int64_t records) {
    detail::set_count(spec_, records);
    return *this;
  }
  /// Paces the records evenly, at this rate for all subtasks together. A paced source is not bounded.
  Generator& per_second(double records) {
    detail::set_rate(spec_, records);
    return *this;
  }

  std::shared_ptr<const Source> make_source() const { return detail::make_indexed_source(spec_); }

 private:
  detail::IndexedSourceSpec spec_;
};

/// `function` takes the index, and may also take the Instant at which the record was due. All subtasks share it, and a
/// restart repeats indexes, so it should depend on its arguments alone.
template <class Function>
  requires std::invocable<const Function&, std::int64_t> || std::invocable<const Function&, std::int64_t, Instant>
auto generator(Function function) {
  using Row = decltype(detail::generate_row(function, std::declval<detail::IndexRun>(), 0));
  // The run is taken by value so that the compiler need not reload it after each row.
  return Generator<Row>(detail::generator_spec([function = std::move(function)](Column& out, detail::IndexRun run) {
    out.generate<Row>(run.count, [&](std::size_t row) { return detail::generate_row(function, run, row); });
  }));
}

}  // namespace weir

// A bounded source of records that the job itself holds. They are read in order, by one subtask.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weir/operators/source.hpp"

namespace weir {
namespace detail {

std::shared_ptr<const Source> make_collection_source(Column rows);

}  // namespace detail

template <Record T>
SourceOf<T> collection(std::vector<T> records) {
  Column rows(type_of<T>());
  rows.generate<T>(records.size(), [&](std::size_t row) -> T { return std::move(records[row]); });
  return {detail::make_collection_source(std::move(rows))};
}

template <Record T>
SourceOf<T> collection(std::initializer_list<T> records) {
  return collection(std::vector<T>(records));
}

/// For string literals: collection({"a", "b"}).
SourceOf<std::string> collection(std::initializer_list<std::string> records);

}  // namespace weir

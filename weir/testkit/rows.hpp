// A job's output as a multiset of lines for each sink, and the difference between two of them.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace weir {

/// Sorted.
using Rows = std::vector<std::string>;
using RowsBySink = std::map<std::string, Rows>;

/// Whether they hold the same rows, where floating-point numbers within a relative 1e-9 count as equal.
bool same_rows(const RowsBySink& expected, const RowsBySink& actual);

/// Lines for people: how many rows of each sink are missing, repeated and unexpected, and the first few of each.
std::vector<std::string> describe_difference(const RowsBySink& expected, const RowsBySink& actual);

}  // namespace weir

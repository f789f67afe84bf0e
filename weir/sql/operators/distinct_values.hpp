// The values that the DISTINCT calls over one list of arguments have seen, for each group.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "weir/sql/data/frame.hpp"
#include "weir/state/paged_list.hpp"
#include "weir/state/state.hpp"

namespace weir::sql {

/// An entry is addressed by the group's key and the value, or the value's hash unless it is one integer.
class DistinctValues {
 public:
  struct Shape {
    std::vector<std::size_t> arguments;
    bool is_integer = false;
    std::size_t calls = 0;  // at most 64. They differ in their filters, so each has its own note of a value.
    bool counts = false;    // rows can be taken back, so a bit for each call will not do
    /// It must outlive the tables.
    Type entry_type() const;
  };

  /// With `index`, it lists each group's entries there, so that forget() can find them.
  DistinctValues(Shape shape, TableFamily& entries, TableFamily* index);

  /// Finds the entries of the rows from `first` on, one for each key.
  void look_up(std::span<const Key> keys, const Frame& rows, std::size_t first);
  /// Leaves a weight only where its value comes to the call for the first time, or leaves it for the last.
  void keep_firsts(std::size_t call, std::span<std::int8_t> weights);
  /// Drops the entries of the last look-up that no call holds.
  void tidy();
  void forget(const Key& key);

 private:
  Table& table() const { return entries_.at(0); }
  std::string& bytes(Slot slot) const;
  bool is_held(const Column& entries, Slot slot) const;

  Shape shape_;
  TableFamily& entries_;
  TableFamily* index_;
  std::vector<Address> addresses_;
  std::vector<Slot> slots_;
  std::vector<std::uint8_t> is_null_;  // a NULL integer has the entry of zero, and must leave it alone
};

}  // namespace weir::sql

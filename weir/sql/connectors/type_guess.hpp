// Finds the narrowest type that holds all values of a column without changing one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "weir/sql/data/data_type.hpp"
#include "weir/sql/data/json_cursor.hpp"

namespace weir::sql {

class TypeGuess {
 public:
  /// An object with more keys than this is data in itself, and stays text.
  static constexpr std::size_t max_fields = 10'000;

  /// A cell of CSV.
  void add(std::string_view text);
  void add(const JsonToken& token);

  /// No further value can change the type.
  bool is_settled() const { return id_ == TypeId::string; }
  /// STRING if there were only NULLs.
  DataType type() const;

 private:
  bool add_number(std::string_view text);
  void add_time_or_text(std::string_view text);
  void add_kind(TypeId id) { id_ = id_ == TypeId::null || id_ == id ? id : TypeId::string; }

  TypeId id_ = TypeId::null;  // decimal stands for all numbers
  std::size_t whole_digits_ = 0;
  std::size_t fraction_digits_ = 0;  // of numbers or times
  bool has_exponent_ = false;
  bool exceeds_bigint_ = false;
  bool exceeds_double_ = false;
  bool exceeds_nanoseconds_ = false;  // a year that TIMESTAMP(9) cannot hold
  std::vector<TypeGuess> parts_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> places_;  // of names_
};

}  // namespace weir::sql

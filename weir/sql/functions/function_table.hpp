// What the files of this folder define their functions with.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/sql/functions/functions.hpp"

namespace weir::sql {

/// A call that is being bound.
struct Binding {
  const std::string& name;
  std::vector<Expr> arguments;
  const Locale& locale;

  const DataType& type(std::size_t index) const { return arguments[index]->type; }
  /// Converts an argument to `type` if SQL does that unasked, or else throws.
  void convert(std::size_t index, const DataType& to);
  /// The same as a CAST does.
  void cast(std::size_t index, const DataType& to) { arguments[index] = bind_cast(arguments[index], to, locale); }
  /// Converts the arguments from `first` on to their common type, and returns it. Throws if there is none.
  DataType unify(std::size_t first = 0);
  /// The value of an argument that is a literal, or null.
  const Value* constant(std::size_t index) const;
  /// An argument that the syntax gives as a text literal, such as HOUR. Refuses the call if it is anything else.
  const std::string& keyword(std::size_t index) const;
  /// Throws a usage error that shows the arguments' types and the function's `usage`.
  [[noreturn]] void refuse() const;
  Expr call(DataType type, Kernel kernel, bool is_deterministic = true);

  std::string_view usage;
  std::size_t written = SIZE_MAX;  // the number of arguments before any defaults were added
};

struct FunctionEntry {
  std::string_view names;  // separated by commas, if it has several
  std::string_view usage;  // such as "LPAD(text, length, padding)"
  std::size_t least_arguments;
  std::size_t most_arguments;
  Expr (*bind)(Binding& call);
};

/// One for each family, which functions.cpp gathers.
std::span<const FunctionEntry> comparison_functions();
std::span<const FunctionEntry> logic_functions();
std::span<const FunctionEntry> arithmetic_functions();
std::span<const FunctionEntry> number_functions();
std::span<const FunctionEntry> time_functions();
std::span<const FunctionEntry> time_text_functions();
std::span<const FunctionEntry> string_functions();
std::span<const FunctionEntry> encoding_functions();
std::span<const FunctionEntry> pattern_functions();
std::span<const FunctionEntry> json_functions();
std::span<const FunctionEntry> collection_functions();

}  // namespace weir::sql

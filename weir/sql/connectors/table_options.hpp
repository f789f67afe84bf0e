// Reads the options of a table's WITH clause, and refuses those that nothing has asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/core/function_ref.hpp"
#include "weir/sql/connectors/connectors.hpp"

namespace weir::sql {

/// Every member throws an OptionError for a value that it cannot use.
class TableOptions {
 public:
  explicit TableOptions(const StoredTable& table) : table_(table) {}

  /// For an option of a format whose default depends on the connector.
  void set_default(const std::string& key, std::string value) { defaults_[key] = std::move(value); }

  std::optional<std::string> text(const std::string& key);
  std::string required(const std::string& key);
  /// Calls `use` if the option is there. It throws what it expected, as those of weir::option do.
  void read(const std::string& key, FunctionRef<void(const std::string&)> use);
  bool flag(const std::string& key, bool otherwise = false);
  /// The index among `choices`, which are in lower case. The first is the default.
  std::size_t choice(const std::string& key, const std::vector<std::string>& choices);
  std::optional<std::int64_t> integer(const std::string& key, std::int64_t least, std::int64_t most = INT64_MAX);
  std::optional<Duration> duration(const std::string& key);
  std::optional<std::uint64_t> size(const std::string& key);
  /// The parts between separators, without the spaces around them.
  std::vector<std::string> list(const std::string& key, char separator);
  /// All options whose keys start with `prefix`, by the rest of their keys.
  std::map<std::string, std::string> with_prefix(const std::string& prefix);
  /// The index among `names`. Those of `planned` are refused as not supported yet.
  std::size_t pick(const std::string& key, const std::vector<std::string>& names,
                   const std::vector<std::string>& planned);

  /// While `use` runs, all keys have `prefix` before them, as those of a key's format have "key.".
  void within(const std::string& prefix, FunctionRef<void()> use);
  std::string full_key(const std::string& key) const { return prefix_ + key; }

  /// For Flink's options that change nothing here.
  void accept(const std::vector<std::string>& keys);
  /// For those that would change the result.
  void refuse(const std::string& key, const std::string& remedy);
  void refuse_the_rest() const;

 private:
  const StoredTable& table_;
  std::map<std::string, std::string> defaults_;
  std::string prefix_;
  std::vector<std::string> known_;
};

}  // namespace weir::sql

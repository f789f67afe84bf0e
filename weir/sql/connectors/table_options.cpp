#include "weir/sql/connectors/table_options.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "weir/core/option_values.hpp"
#include "weir/core/text.hpp"

namespace weir::sql {

std::optional<std::string> TableOptions::text(const std::string& key) {
  known_.push_back(full_key(key));
  for (const auto* layer : {&table_.options, &std::as_const(defaults_)}) {
    if (const auto found = layer->find(known_.back()); found != layer->end()) return found->second;
  }
  return std::nullopt;
}

std::string TableOptions::required(const std::string& short_key) {
  if (auto value = text(short_key)) return *value;
  const std::string key = full_key(short_key);
  for (const auto& [given, value] : table_.options) {
    const std::string suggestion = did_you_mean(given, {&key, 1});
    if (!suggestion.empty()) throw OptionError(given, "there is no option '" + given + "'" + suggestion);
  }
  throw OptionError(key, "the table " + table_.name + " needs the option '" + key + "' in its WITH clause");
}

void TableOptions::read(const std::string& key, FunctionRef<void(const std::string&)> use) {
  const std::optional<std::string> value = text(key);
  if (!value) return;
  try {
    option::read_value("'" + full_key(key) + "'", *value, [&] { use(*value); });
  } catch (const Error& error) {
    throw OptionError(full_key(key), error.what());
  }
}

bool TableOptions::flag(const std::string& key, bool otherwise) {
  read(key, [&](const std::string& value) { otherwise = option::flag(value); });
  return otherwise;
}

std::size_t TableOptions::choice(const std::string& key, const std::vector<std::string>& choices) {
  std::size_t index = 0;
  read(key, [&](const std::string& value) { index = option::choice(value, choices); });
  return index;
}

std::optional<std::int64_t> TableOptions::integer(const std::string& key, std::int64_t least, std::int64_t most) {
  std::optional<std::int64_t> number;
  read(key, [&](const std::string& value) {
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number.emplace());
    if (error == std::errc{} && end == value.data() + value.size() && *number >= least && *number <= most) return;
    throw_usage("a whole number from " + std::to_string(least) +
                (most == INT64_MAX ? " on" : " to " + std::to_string(most)));
  });
  return number;
}

std::optional<Duration> TableOptions::duration(const std::string& key) {
  std::optional<Duration> span;
  read(key, [&](const std::string& value) { span = option::duration(value); });
  return span;
}

std::optional<std::uint64_t> TableOptions::size(const std::string& key) {
  std::optional<std::uint64_t> bytes;
  read(key, [&](const std::string& value) { bytes = option::size(value, 1, std::size_t{1} << 50U); });
  return bytes;
}

std::vector<std::string> TableOptions::list(const std::string& key, char separator) {
  return split_list(text(key).value_or(""), separator);
}

std::map<std::string, std::string> TableOptions::with_prefix(const std::string& prefix) {
  std::map<std::string, std::string> found;
  for (const auto& [key, value] : table_.options) {
    if (!key.starts_with(prefix)) continue;
    known_.push_back(key);
    found.emplace(key.substr(prefix.size()), value);
  }
  return found;
}

std::size_t TableOptions::pick(const std::string& key, const std::vector<std::string>& names,
                               const std::vector<std::string>& planned) {
  const std::string name = required(key);
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  const std::string others = "; the " + key + "s are " + join(names);
  if (std::ranges::any_of(
          planned, [&](const std::string& family) { return name == family || name.starts_with(family + "-"); })) {
    throw OptionError(full_key(key), "the " + key + " '" + name + "' is not supported yet" + others);
  }
  throw OptionError(full_key(key), "there is no " + key + " '" + name + "'" + others + did_you_mean(name, names));
}

void TableOptions::within(const std::string& prefix, FunctionRef<void()> use) {
  prefix_ = prefix;
  use();
  prefix_.clear();
}

void TableOptions::accept(const std::vector<std::string>& keys) {
  known_.insert(known_.end(), keys.begin(), keys.end());
}

void TableOptions::refuse(const std::string& key, const std::string& remedy) {
  if (text(key)) throw OptionError(key, "the option '" + key + "' is not supported yet; " + remedy);
}

void TableOptions::refuse_the_rest() const {
  for (const auto& [key, value] : table_.options) {
    if (std::ranges::find(known_, key) != known_.end()) continue;
    // An option of a format is often given without the format's name.
    const auto longer =
        std::ranges::find_if(known_, [&, &key = key](const std::string& known) { return known.ends_with(key); });
    throw OptionError(key,
                      "the table " + table_.name + " has no option '" + key + "'" +
                          (longer != known_.end() ? "; did you mean '" + *longer + "'?" : did_you_mean(key, known_)));
  }
}

}  // namespace weir::sql

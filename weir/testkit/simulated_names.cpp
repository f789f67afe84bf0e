#include "weir/testkit/simulated_names.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace weir {
namespace {

using Entries = SimulatedNames::Entries;

/// Whether `entries` has `path`, a folder above it or something inside it.
bool overlaps(const Entries& entries, std::string path) {
  const std::string prefix = SimulatedNames::inside(path);
  const auto below = entries.lower_bound(prefix);
  if (below != entries.end() && below->first.starts_with(prefix)) return true;
  for (; path != "/"; path = SimulatedNames::parent_of(path)) {
    if (entries.contains(path)) return true;
  }
  return false;
}

void overwrite(Entries& target, const Entries& entries) {
  for (const auto& [path, entry] : entries) target[path] = entry;
}

}  // namespace

std::string SimulatedNames::parent_of(const std::string& path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

void SimulatedNames::change(Entries entries) {
  overwrite(visible_, entries);
  unsynced_.push_back(std::move(entries));
}

void SimulatedNames::change_durably(Entries entries) {
  change(std::move(entries));
  persist([&](const Entries& candidate) { return &candidate == &unsynced_.back(); });
}

void SimulatedNames::sync_folder(const std::string& folder) {
  persist([&](const Entries& candidate) {
    return std::ranges::any_of(candidate, [&](const auto& entry) { return parent_of(entry.first) == folder; });
  });
}

void SimulatedNames::power_cut(FunctionRef<bool()> survives) {
  persist([&](const Entries& /*candidate*/) { return survives(); });
  unsynced_.clear();
  visible_ = durable_;
}

// A change rests on earlier ones to the same paths: no file system keeps the second rename of a file but not the first.
void SimulatedNames::persist(FunctionRef<bool(const Entries&)> chosen) {
  Entries kept;
  for (Entries& next : std::views::reverse(unsynced_)) {
    if (chosen(next) || std::ranges::any_of(next, [&](const auto& entry) { return overlaps(kept, entry.first); })) {
      kept.merge(next);  // leaves later changes in place
      next.clear();
    }
  }
  std::erase_if(unsynced_, [](const Entries& entries) { return entries.empty(); });
  overwrite(durable_, kept);
}

}  // namespace weir

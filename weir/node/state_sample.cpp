#include "weir/node/state_sample.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "weir/core/text.hpp"
#include "weir/state/change_log.hpp"
#include "weir/state/paged_list.hpp"

namespace weir {
namespace {

/// The key's hash comes first, which spreads erased entries evenly.
using Place = std::tuple<std::uint64_t, std::string, std::int64_t, std::int64_t>;
using Replayed = std::map<Place, std::optional<std::string>>;

/// The last change to each of the first `room` places. A place that was pushed out can never come back in.
Replayed replay_first(Storage& storage, const std::string& folder, const TaskSnapshot& task,
                      const std::map<std::uint64_t, std::int64_t>& spaces, std::uint64_t room) {
  Replayed replayed;
  for (const SegmentInfo& segment : task.segments) {
    read_segment(storage, folder, segment, [&](std::uint64_t table, std::span<const LoggedChange> changes) {
      const auto space = spaces.find(table);
      if (space == spaces.end()) return;
      for (const LoggedChange& change : changes) {
        const std::uint64_t hash = checksum(change.key);
        if (replayed.size() == room && hash > std::get<0>(replayed.rbegin()->first)) continue;
        replayed[{hash, std::string(change.key), space->second, change.sub}] = change.value;
        if (replayed.size() > room) replayed.erase(std::prev(replayed.end()));
      }
    });
  }
  return replayed;
}

std::string render(const Schema& schema, ByteReader& in) {
  std::string json;
  render_stored(schema, in, json);
  return json;
}

bool is_page(const Schema& value, std::string_view first_field, std::string_view last_field) {
  return value.size() > 2 && value[1].name == first_field && value.back().name == last_field;
}

}  // namespace

std::vector<StoredEntry> sample_entries(Storage& storage, const std::string& folder, const TaskSnapshot& task,
                                        std::uint32_t state, std::uint64_t limit) {
  std::map<std::uint64_t, std::int64_t> spaces;
  std::uint64_t live = 0;
  for (const TableInfo& table : task.tables) {
    if (table.state != state) continue;
    spaces.emplace(table.id, table.space);
    live += table.entries;
  }
  limit = std::min(limit, live);
  std::vector<StoredEntry> entries;
  // Erased entries take room too, so it may take another pass with more.
  for (std::uint64_t room = 2 * limit + 16; entries.size() < limit; room *= 4) {
    Replayed replayed = replay_first(storage, folder, task, spaces, room);
    entries.clear();
    for (auto& [place, value] : replayed) {
      const auto& [hash, key, space, sub] = place;
      if (value && entries.size() < limit) entries.push_back({key, space, sub, std::move(*value)});
    }
    if (replayed.size() < room) break;
  }
  std::ranges::stable_sort(entries, {}, &StoredEntry::key);
  return entries;
}

std::string render_entry(const StateDescription& state, const StoredEntry& entry, bool is_sorted_page) {
  std::string json;
  const auto add = [&](const char* name, const std::string& value) {
    json += (json.empty() ? "\"" : ",\"") + std::string(name) + "\":" + value;
  };
  ByteReader in(entry.value);
  if (is_sorted_page) {
    add("run", render_key(schema_of(type_of<std::string>()), entry.key));
    add("page", std::to_string(entry.sub));
    add("bytes", std::to_string(in.read_sized().size()));
    return json;
  }
  if (!state.key.empty()) add("key", render_key(state.key, entry.key));
  if (entry.space != 0) add("table", std::to_string(entry.space));

  const Schema first_field(state.value.begin() + 1, state.value.end());
  if (is_page(state.value, "items", "full_pages")) {
    const std::string items = render(first_field, in);
    const std::int64_t page = entry.sub % pages_per_list;
    // The head holds the newest items, so it is shown as the page after the full ones.
    const std::int64_t shown_page = page != 0 ? page : in.read_fixed<std::int64_t>() + 1;
    if (entry.sub >= pages_per_list) add("list", std::to_string(entry.sub / pages_per_list));
    add("page", std::to_string(shown_page));
    add("items", items);
    return items == "[]" ? "" : json;
  }
  if (is_page(state.value, "entries", "last_page")) {
    const std::string entries = render(first_field, in);
    add("entries", entries);
    return entries == "[]" ? "" : json;
  }
  if (entry.sub != 0) add("part", std::to_string(entry.sub));
  add("value", render(state.value, in));
  return json;
}

}  // namespace weir

// The body of a JSON reply.
#pragma once

#include <algorithm>
#include <string>

#include <nlohmann/json.hpp>

#include "weir/core/time.hpp"

namespace weir {

inline std::int64_t reply_time() { return to_millis(std::chrono::floor<Duration>(std::chrono::system_clock::now())); }

/// Bytes that are not UTF-8, as a user's text may hold, are replaced.
inline std::string reply_text(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

template <class Items, class Render>
nlohmann::json list_of(const Items& items, Render render) {
  nlohmann::json list = nlohmann::json::array();
  for (const auto& item : items) list.push_back(render(item));
  return list;
}

inline nlohmann::json reversed(nlohmann::json list) {
  std::ranges::reverse(list.get_ref<nlohmann::json::array_t&>());
  return list;
}

}  // namespace weir

// Where a PostgreSQL database is and how to log in, as a JDBC URL says it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weir/core/address.hpp"
#include "weir/core/time.hpp"

namespace weir::postgres {

struct Server {
  std::vector<HostPort> hosts;                    // tried in turn
  std::map<std::string, std::string> parameters;  // libpq's, with the password
  std::string search_path;                        // empty for the user's own
  Duration connect_timeout{10'000};               // for each host; zero is none
  Duration answer_timeout{0};

  /// `user` and `password` take the place of the URL's, unless they are empty. Throws a usage error that does not show
  /// the URL, since that may hold a password.
  static Server parse(std::string_view url, const std::string& user = {}, const std::string& password = {});

  /// Such as "PostgreSQL at db:5432".
  std::string name() const;
};

}  // namespace weir::postgres

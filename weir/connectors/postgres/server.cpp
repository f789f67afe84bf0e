#include "weir/connectors/postgres/server.hpp"

#include <algorithm>

#include "weir/connectors/files/partition_path.hpp"
#include "weir/core/error.hpp"
#include "weir/core/option_values.hpp"
#include "weir/core/text.hpp"

namespace weir::postgres {
namespace {

using UrlParameters = std::map<std::string, std::string>;

constexpr std::string_view usual_url = "jdbc:postgresql://HOST:PORT/DATABASE";

/// JDBC's names, and libpq's for the same.
const UrlParameters& renamed_parameters() {
  static const UrlParameters names{{"user", "user"},
                                   {"password", "password"},
                                   {"ApplicationName", "application_name"},
                                   {"options", "options"},
                                   {"sslcert", "sslcert"},
                                   {"sslkey", "sslkey"},
                                   {"sslpassword", "sslpassword"},
                                   {"sslrootcert", "sslrootcert"},
                                   {"channelBinding", "channel_binding"},
                                   {"gssEncMode", "gssencmode"},
                                   {"kerberosServerName", "krbsrvname"}};
  return names;
}

constexpr std::string_view driver_tuning =
    "adaptiveFetch assumeMinServerVersion autosave binaryTransfer cancelSignalTimeout characterEncoding "
    "defaultRowFetchSize hostRecheckSeconds loadBalanceHosts loggerFile loggerLevel logServerErrorDetail "
    "preferQueryMode preparedStatementCacheQueries preparedStatementCacheSizeMiB prepareThreshold receiveBufferSize "
    "reWriteBatchedInserts sendBufferSize stringtype tcpKeepAlive tcpNoDelay useUnicode";

std::string url_decoded(std::string text) {
  std::ranges::replace(text, '+', ' ');
  return path_unescaped(text);
}

std::string_view without_scheme(std::string_view url) {
  constexpr std::string_view scheme = "jdbc:postgresql:";
  if (url.starts_with(scheme)) return url.substr(scheme.size());
  const std::size_t end = url.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789", 5);
  if (!url.starts_with("jdbc:") || end == std::string_view::npos || url[end] != ':')
    throw_usage("the URL must look like " + std::string(usual_url));
  throw_usage("the database '" + std::string(url.substr(5, end - 5)) + "' is not supported; only PostgreSQL is, as " +
              std::string(usual_url));
}

void read_location(std::string_view location, Server& server) {
  if (location.find_first_of(";&=") != std::string_view::npos)
    throw_usage("the URL's parameters go after '?', with '&' between them");
  if (location.starts_with("//")) {
    const std::size_t slash = std::min(location.find('/', 2), location.size());
    for (const std::string& host : split_list(location.substr(2, slash - 2), ',')) {
      server.hosts.push_back(HostPort::parse(host, 5432, "the URL's host"));
    }
    location.remove_prefix(slash);
  }
  if (server.hosts.empty()) server.hosts.push_back({"localhost", 5432});
  if (location.starts_with('/')) location.remove_prefix(1);
  server.parameters["dbname"] = url_decoded(std::string(location));
}

void read_parameter(const std::string& key, const std::string& value, const UrlParameters& all, Server& server) {
  const auto seconds = [&] { return std::chrono::seconds(option::number(value, 0, 1'000'000)); };
  const auto one_of = [&](const std::vector<std::string>& choices) { return choices[option::choice(value, choices)]; };
  if (key == "sslmode") {
    server.parameters[key] = one_of({"disable", "allow", "prefer", "require", "verify-ca", "verify-full"});
  } else if (key == "ssl") {
    // As in the JDBC driver, and `sslmode` wins.
    if (value.empty() || option::flag(value))
      server.parameters.try_emplace("sslmode", all.contains("sslfactory") ? "require" : "verify-full");
  } else if (key == "sslfactory") {
    if (value != "org.postgresql.ssl.NonValidatingFactory") throw_usage("no Java class; use sslmode and sslrootcert");
  } else if (key == "targetServerType") {
    const std::string type = one_of({"any", "primary", "master", "secondary", "slave"});
    server.parameters["target_session_attrs"] = type == "master" ? "primary" : type[0] == 's' ? "standby" : type;
  } else if (key == "currentSchema") {
    server.search_path = value;
  } else if (key == "socketTimeout") {
    server.answer_timeout = seconds();
  } else {
    server.connect_timeout = seconds();
  }
}

void read_parameters(std::string_view query, Server& server) {
  UrlParameters given;
  for (const std::string& part : split_list(query, '&')) {
    const std::size_t equals = part.find('=');
    given[part.substr(0, equals)] = equals == std::string::npos ? "" : url_decoded(part.substr(equals + 1));
  }
  const std::vector<std::string> ignored = split_list(driver_tuning, ' ');
  std::vector<std::string> known{"ssl",           "sslmode",       "sslfactory",     "targetServerType",
                                 "currentSchema", "socketTimeout", "connectTimeout", "loginTimeout"};
  for (const auto& [key, name] : renamed_parameters()) known.push_back(key);
  for (const auto& parameter : given) {
    const std::string& key = parameter.first;
    if (const auto renamed = renamed_parameters().find(key); renamed != renamed_parameters().end()) {
      server.parameters[renamed->second] = parameter.second;
    } else if (std::ranges::count(known, key) > 0) {
      option::read_value("the URL's " + key, parameter.second,
                         [&] { read_parameter(key, parameter.second, given, server); });
    } else if (std::ranges::count(ignored, key) == 0) {
      throw_usage("the URL's parameter '" + key + "' is not supported" + did_you_mean(key, known));
    }
  }
}

}  // namespace

Server Server::parse(std::string_view url, const std::string& user, const std::string& password) {
  const std::string_view rest = without_scheme(url);
  if (rest.find('@') < rest.find('='))
    throw_usage("a JDBC URL has no USER:PASSWORD@; give them as options of their own");
  const std::size_t question_mark = rest.find('?');
  Server server;
  read_location(rest.substr(0, question_mark), server);
  if (question_mark != std::string_view::npos) read_parameters(rest.substr(question_mark + 1), server);
  if (!user.empty()) server.parameters["user"] = user;
  if (!password.empty()) server.parameters["password"] = password;
  return server;
}

std::string Server::name() const {
  std::vector<std::string> addresses;
  for (const HostPort& host : hosts) addresses.push_back(host.text());
  return "PostgreSQL at " + join(addresses);
}

}  // namespace weir::postgres

#include "weir/connectors/hdfs/web_hdfs.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "weir/core/path.hpp"
#include "weir/core/text.hpp"

namespace weir::hdfs {
namespace {

using remote::HttpReply;
using remote::HttpRequest;
using remote::percent_encode;
using remote::server_of;

/// Hadoop reports most troubles of a cluster as a plain IOException, so it is the lasting ones that are listed.
bool is_lasting(std::string_view exception, std::string_view message) {
  constexpr auto lasting = std::to_array<std::string_view>(
      {"AccessControlException", "AuthorizationException", "SecurityException", "InvalidToken",
       "QuotaExceededException", "FileNotFoundException", "FileAlreadyExistsException", "ParentNotDirectoryException",
       "PathIsNotEmptyDirectoryException", "InvalidPathException", "PathComponentTooLongException",
       "MaxDirectoryItemsExceededException", "IllegalArgumentException", "UnsupportedOperationException",
       "UnresolvedPathException", "SnapshotException", "EOFException"});
  constexpr auto of_renames =
      std::to_array<std::string_view>({"must both be directories", "rename destination", "can't be moved"});
  return std::ranges::any_of(lasting, [&](std::string_view name) { return exception.ends_with(name); }) ||
         std::ranges::any_of(of_renames, [&](std::string_view words) { return message.find(words) != message.npos; });
}

std::string resource(std::string_view root, const std::string& path) {
  return fmt::format("{}/webhdfs/v1{}", root, percent_encode(path, "/"));
}

std::string subject_of(const std::vector<std::string>& name_nodes) {
  std::vector<std::string> servers;
  servers.reserve(name_nodes.size());
  for (const std::string& url : name_nodes) servers.emplace_back(server_of(url));
  return "HDFS at " + join(servers, " and ");
}

/// What `read` makes of the reply's JSON.
template <class Read>
auto from_json(const HttpReply& reply, const Read& read) {
  try {
    return read(nlohmann::json::parse(reply.body));
  } catch (const nlohmann::json::exception&) {
    throw_permanent("the server's reply is not one of WebHDFS");
  }
}

FileInfo info_of(const nlohmann::json& status) {
  constexpr std::uint64_t nanos_per_milli = 1'000'000;
  const bool is_folder = status.at("type") == "DIRECTORY";
  return {
      .name = status.at("pathSuffix"),
      .kind = is_folder ? FileInfo::Kind::folder : FileInfo::Kind::file,
      .size = status.at("length"),
      .modified_nanos = static_cast<std::int64_t>(status.at("modificationTime").get<std::uint64_t>() * nanos_per_milli),
      .tag = std::to_string(status.at("fileId").get<std::uint64_t>())};
}

/// Where the NameNode sends a request on to. Its spelling of the path is not used, since it composes Unicode's accents
/// there, which makes another name.
std::string redirected_url(const HttpReply& reply, const std::string& name_node, const std::string& path) {
  const std::string_view location = reply.header("location");
  const std::size_t query = location.find('?');
  if (query == std::string_view::npos) throw_permanent("the server's redirect is not one of WebHDFS");
  if (scheme_of(name_node) == "https" && scheme_of(location) != "https") {
    throw_permanent(fmt::format("the DataNode {} has no TLS; check its dfs.http.policy", server_of(location)));
  }
  return resource(url_root(location), path) + std::string(location.substr(query));
}

}  // namespace

Refusal::Refusal(std::string exception, const std::string& message)
    : Error(is_lasting(exception, message) ? ErrorKind::permanent : ErrorKind::transient,
            message + " (" + exception + ")"),
      exception_(std::move(exception)) {}

bool Refusal::is_missing() const {
  // Users other than the superuser are denied access to a path that leads through a file.
  return is("FileNotFoundException") || is("ParentNotDirectoryException") ||
         (is("AccessControlException") &&
          std::string_view(what()).find("(is not a directory)") != std::string_view::npos);
}

bool Refusal::is_leased() const { return is("AlreadyBeingCreatedException") || is("RecoveryInProgressException"); }

WebHdfs::WebHdfs(std::vector<std::string> name_nodes, const Identity& identity, const remote::HttpClient& http,
                 remote::Patience& patience)
    : name_nodes_(std::move(name_nodes)),
      subject_(subject_of(name_nodes_)),
      token_(percent_encode(identity.delegation_token)),
      identity_query_(token_.empty() ? "user.name=" + percent_encode(identity.user) : "delegation=" + token_),
      http_(http),
      patience_(patience) {}

void WebHdfs::insist(const std::string& action, FunctionRef<void(Stop)> attempt) {
  patience_.insist(subject_, [&](Stop stop) {
    try {
      attempt(stop);
    } catch (const Error&) {
      throw current_error("cannot " + action);
    }
  });
}

std::optional<FileInfo> WebHdfs::status(const std::string& path, Stop stop) {
  try {
    FileInfo found = from_json(ask({.stop = stop}, path, "op=GETFILESTATUS"),
                               [](const nlohmann::json& reply) { return info_of(reply.at("FileStatus")); });
    found.name = path.substr(path.rfind('/') + 1);
    return found;
  } catch (const Refusal& refusal) {
    if (!refusal.is_missing()) throw;
    return std::nullopt;
  }
}

ListingPage WebHdfs::list(const std::string& folder, const std::string& after, Stop stop) {
  const std::string query = "op=LISTSTATUS_BATCH" + (after.empty() ? "" : "&startAfter=" + percent_encode(after));
  return from_json(ask({.stop = stop}, folder, query), [](const nlohmann::json& reply) {
    const nlohmann::json& listing = reply.at("DirectoryListing");
    ListingPage page;
    for (const nlohmann::json& status : listing.at("partialListing").at("FileStatuses").at("FileStatus")) {
      page.entries.push_back(info_of(status));
      if (page.entries.back().name.empty()) throw_permanent("it is a file");
    }
    page.is_last = page.entries.empty() || listing.at("remainingEntries") == 0;
    return page;
  });
}

void WebHdfs::make_folders(const std::string& path, Stop stop) {
  ask({.method = "PUT", .stop = stop}, path, "op=MKDIRS");
}

void WebHdfs::make_private(const std::string& path, Stop stop) {
  ask({.method = "PUT", .stop = stop}, path, "op=SETPERMISSION&permission=700");
}

void WebHdfs::rename(const std::string& from, const std::string& to, Stop stop) {
  ask({.method = "PUT", .stop = stop}, from, "op=RENAME&renameoptions=OVERWRITE&destination=" + percent_encode(to));
}

void WebHdfs::remove(const std::string& path, bool with_contents, Stop stop) {
  ask({.method = "DELETE", .stop = stop}, path, fmt::format("op=DELETE&recursive={}", with_contents));
}

std::size_t WebHdfs::read(const std::string& path, std::uint64_t offset, std::span<char> buffer, Stop stop) {
  return transfer({.into = buffer, .stop = stop}, path,
                  fmt::format("op=OPEN&offset={}&length={}", offset, buffer.size()))
      .filled;
}

void WebHdfs::create(const std::string& path, std::string_view bytes, Stop stop) {
  transfer({.method = "PUT", .body = bytes, .stop = stop}, path,
           "op=CREATE&overwrite=false&createparent=false&createflag=create,sync_block");
}

void WebHdfs::append(const std::string& path, std::string_view bytes, Stop stop) {
  transfer({.method = "POST", .body = bytes, .stop = stop}, path, "op=APPEND");
}

bool WebHdfs::has_name_nodes_of(const WebHdfs& other) const {
  return std::ranges::find_first_of(name_nodes_, other.name_nodes_) != name_nodes_.end();
}

HttpReply WebHdfs::ask(HttpRequest request, const std::string& path, const std::string& query, bool may_redirect) {
  std::exception_ptr failure;
  const std::size_t first = active_;
  for (std::size_t turn = 0; turn < name_nodes_.size(); ++turn) {
    const std::size_t node = (first + turn) % name_nodes_.size();
    request.url = fmt::format("{}?{}&{}", resource(name_nodes_[node], path), query, identity_query_);
    try {
      HttpReply reply = http_.send(request);
      if (!reply.ok() && !(may_redirect && reply.status == 307)) throw_failure(reply, request.url);
      active_ = node;
      has_answered_ = true;
      return reply;
    } catch (const Refusal& refusal) {
      has_answered_ = true;
      if (refusal.kind() != ErrorKind::transient) {
        active_ = node;
        throw;
      }
      if (!failure || !refusal.is("StandbyException")) failure = std::current_exception();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::transient) throw;
      if (!failure) failure = std::current_exception();
    }
  }
  std::rethrow_exception(failure);
}

HttpReply WebHdfs::transfer(HttpRequest request, const std::string& path, const std::string& query) {
  const HttpRequest question{.method = request.method, .into = request.into, .stop = request.stop};
  HttpReply reply = ask(question, path, query, true);
  if (reply.ok() && request.method == "GET") return reply;  // A gateway serves the contents itself.

  request.at_most_once = true;
  if (request.method != "GET") request.headers = {{"Content-Type", "application/octet-stream"}};
  for (std::vector<std::string> unreached;;) {
    request.url = redirected_url(reply, name_nodes_.front(), path);
    try {
      reply = http_.send(request);
      if (!reply.ok()) throw_failure(reply, request.url);
      return reply;
    } catch (const remote::Unreached& down) {
      // The NameNode goes on naming a dead DataNode for ten minutes, unless it is told not to.
      constexpr std::size_t most_data_nodes = 3;
      const std::string_view server = server_of(request.url);
      unreached.emplace_back(server.substr(0, server.rfind(':')));
      if (unreached.size() == most_data_nodes) throw;
      try {
        reply = ask(question, path, query + "&excludedatanodes=" + percent_encode(join(unreached, ",")), true);
      } catch (const Error&) {
        throw down;
      }
    } catch (const Refusal&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::transient) throw;
      throw LostReply(error.what());
    }
  }
}

void WebHdfs::throw_failure(const HttpReply& reply, std::string_view url) const {
  const std::string_view server = server_of(url);
  if (reply.status == 401 && reply.header("www-authenticate").starts_with("Negotiate")) {
    throw_permanent(fmt::format(
        "{} asks for Kerberos, which Weir does not speak; set hdfs.delegation-token to a valid token", server));
  }
  const nlohmann::json body = nlohmann::json::parse(reply.body, nullptr, false);
  const auto text = [&](const char* name) {
    const nlohmann::json::json_pointer place(std::string("/RemoteException/") + name);
    return body.contains(place) && body.at(place).is_string() ? body.at(place).get<std::string>() : "";
  };
  if (std::string exception = text("exception"); !exception.empty()) {
    std::string message = text("message");
    message.erase(std::min(message.find('\n'), message.size()));  // A stack trace follows.
    if (!token_.empty() && message.find(token_) != std::string::npos) message = "the delegation token is not valid";
    throw Refusal(std::move(exception), message);
  }
  // A NameNode that is starting or stopping has a web server without WebHDFS.
  if (reply.may_pass() || (has_answered_ && reply.status == 404)) {
    throw Error(ErrorKind::transient, fmt::format("{} answers with status {}", server, reply.status));
  }
  if (reply.status == 401 || reply.status == 403) {
    throw_permanent(
        fmt::format("{} denies access with status {}; check hdfs.user or hdfs.delegation-token", server, reply.status));
  }
  throw_permanent(
      fmt::format("{} answers with status {} and not as WebHDFS does; name the NameNode's web port, usually "
                  "9870, in a webhdfs:// URL or in hdfs.http-address",
                  server, reply.status));
}

}  // namespace weir::hdfs

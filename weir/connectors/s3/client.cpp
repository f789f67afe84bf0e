#include "weir/connectors/s3/client.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include <fmt/core.h>

#include "weir/core/error.hpp"
#include "weir/core/path.hpp"

namespace weir::s3 {
namespace {

bool may_pass(const Reply& reply, std::string_view code) {
  constexpr auto passing = std::to_array<std::string_view>(
      {"InternalError", "SlowDown", "ServiceUnavailable", "RequestTimeout", "OperationAborted",
       "ConditionalRequestConflict", "IncompleteBody", "BadDigest", "XAmzContentSHA256Mismatch"});
  return reply.may_pass() || std::ranges::count(passing, code) > 0;
}

}  // namespace

Location Location::of(const std::string& url) {
  const std::string_view root = url_root(url);
  Location location{std::string(root.substr(scheme_of(url).size() + 3))};
  if (location.bucket.empty() || remote::percent_encode(location.bucket) != location.bucket) {
    throw_usage("'" + url + "' does not begin with the name of a bucket, as s3://bucket/folder does");
  }
  for (const char letter : std::string_view(url).substr(root.size())) {
    if (letter != '/' || !(location.key.empty() || location.key.ends_with('/'))) location.key += letter;
  }
  if (location.key.ends_with('/')) location.key.pop_back();
  return location;
}

Request range_request(const Location& object, std::uint64_t offset, std::size_t count) {
  return {.action = "read",
          .method = "GET",
          .object = object,
          .headers = {{"range", fmt::format("bytes={}-{}", offset, offset + count - 1)}}};
}

Client::Client(StoreOptions options, remote::Patience& patience)
    : options_(std::move(options)),
      account_(Account::find(options_)),
      subject_("S3 at " + account_.host),
      patience_(patience),
      http_({.ca_file = account_.ca_file}),
      credentials_(account_.credentials) {}

Reply Client::send(const Request& request) {
  if (request.is_best_effort) {
    if (!patience_.troubles().empty()) throw Error(ErrorKind::transient, subject_ + " is not available");
    return send_once(request, {});
  }
  Reply reply;
  patience_.insist(subject_, [&](const std::stop_token& stop) { reply = send_once(request, stop); });
  return reply;
}

Reply Client::send_once(const Request& request, const std::stop_token& stop) {
  const BucketAddress address = account_.address_of(request.object.bucket);
  std::string path = address.path;
  if (!request.is_to_bucket) path += "/" + remote::percent_encode(request.object.key, "/");
  if (path.empty()) path = "/";
  const std::string query = canonical_query(request.query);
  Fields headers = request.headers;
  headers["host"] = address.host;
  std::unique_lock lock(mutex_);
  const Credentials credentials = credentials_;
  lock.unlock();
  if (!credentials.access_key.empty()) {
    sign({request.method, path, query, request.body}, headers, credentials, account_.region,
         std::chrono::floor<Duration>(std::chrono::system_clock::now()));
  }
  Reply reply{http_.send({.method = request.method,
                          .url = address.scheme + "://" + address.host + path + (query.empty() ? "" : "?") + query,
                          .headers = {headers.begin(), headers.end()},
                          .body = request.body,
                          .into = request.into,
                          .stop = stop})};
  if (reply.ok() && !request.has_document) {
    if (reply.filled != request.into.size()) throw Error(ErrorKind::transient, "its reply was cut short");
    return reply;
  }
  // A long operation is answered with 200 and spaces before its outcome is known.
  const std::size_t start = std::min(reply.body.find('<'), reply.body.size());
  const bool is_whole = reply.document.load_buffer(reply.body.data() + start, reply.body.size() - start,
                                                   pugi::parse_default | pugi::parse_ws_pcdata_single);
  if (reply.ok() && !is_whole) {
    if (reply.header("content-type").starts_with("text/html")) throw_permanent(account_.host + " is not an S3 server");
    throw Error(ErrorKind::transient, "its reply was not whole XML");
  }
  const bool is_good = reply.ok() && std::string_view(reply.root().name()) != "Error";
  const bool lacks_bucket = std::string_view(reply.root().child_value("Code")) == "NoSuchBucket";
  if (is_good || (!lacks_bucket && std::ranges::count(request.accepted, reply.status) > 0)) return reply;
  refuse(request, reply, credentials);
}

void Client::refuse(const Request& request, const Reply& reply, const Credentials& used) {
  const std::string_view code = reply.root().child_value("Code");
  const std::string cause = code.empty() ? "the status " + std::to_string(reply.status)
                                         : fmt::format("{} ({})", code, reply.root().child_value("Message"));
  if (may_pass(reply, code)) throw Error(ErrorKind::transient, "it answers with " + cause);
  std::string remedy;
  const std::string_view region = reply.header("x-amz-bucket-region");
  if (code == "NoSuchBucket") {
    remedy = "; create the bucket " + request.object.bucket + ", or check s3.endpoint";
  } else if (!region.empty() && region != account_.region) {
    remedy = "; set s3.region to " + std::string(region);
  } else if (reply.status == 403 || code == "ExpiredToken" || code == "InvalidToken") {
    // Whoever hands out short-lived keys writes the next ones to the shared file.
    if (const Credentials renewed = Account::find(options_).credentials; renewed != used) {
      const std::lock_guard lock(mutex_);
      credentials_ = renewed;
      throw Error(ErrorKind::transient, "it answers with " + cause);
    }
    remedy = used.access_key.empty() ? "; no keys were found, so set s3.access-key and s3.secret-key"
                                     : "; check " + account_.origin;
  } else if (reply.status == 501 &&
             (request.headers.contains("if-match") || request.headers.contains("if-none-match"))) {
    remedy = "; checkpoints need a store with conditional writes";
  }
  throw_permanent(
      fmt::format("cannot {} {}: {} answers with {}{}", request.action, request.object.url(), subject_, cause, remedy));
}

std::string xml_text(const pugi::xml_document& document) {
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace weir::s3

// Signed requests to S3, repeated while their failures may pass.
#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <pugixml.hpp>

#include "weir/connectors/remote/http.hpp"
#include "weir/connectors/remote/patience.hpp"
#include "weir/connectors/s3/account.hpp"

namespace weir::s3 {

struct Location {
  /// Repeated slashes count as one, and one at the end is dropped.
  static Location of(const std::string& url);

  std::string url() const { return "s3://" + bucket + "/" + key; }
  /// What the keys in this folder begin with.
  std::string prefix() const { return key.empty() ? key : key + "/"; }

  std::string bucket;
  std::string key;
};

struct Request {
  const char* action;  // for errors, such as "read"
  const char* method;
  Location object;
  Fields query{};
  Fields headers{};
  std::string_view body{};
  std::span<char> into{};       // for the body of a good reply, which must fill it
  std::vector<int> accepted{};  // statuses of failure that the caller deals with
  bool is_to_bucket = false;    // the key serves only for errors
  bool has_document = false;    // a good reply is XML, and may still be an error
  bool is_best_effort = false;  // it is tried once at most
};

Request range_request(const Location& object, std::uint64_t offset, std::size_t count);

struct Reply : remote::HttpReply {
  pugi::xml_document document;

  pugi::xml_node root() const { return document.document_element(); }
};

/// Any thread may call it.
class Client {
 public:
  Client(StoreOptions options, remote::Patience& patience);

  /// Every request must be safe to repeat.
  Reply send(const Request& request);

 private:
  Reply send_once(const Request& request, const std::stop_token& stop);
  [[noreturn]] void refuse(const Request& request, const Reply& reply, const Credentials& used);

  const StoreOptions options_;
  const Account account_;
  const std::string subject_;
  remote::Patience& patience_;
  remote::HttpClient http_;
  std::mutex mutex_;
  Credentials credentials_;  // the latest
};

std::string xml_text(const pugi::xml_document& document);

}  // namespace weir::s3

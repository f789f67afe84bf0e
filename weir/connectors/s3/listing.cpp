#include "weir/connectors/s3/listing.hpp"

#include <algorithm>
#include <ctime>

#include "weir/connectors/files/partition_path.hpp"
#include "weir/core/error.hpp"

namespace weir::s3 {
namespace {

Request listing_request(const Location& start, Fields query) {
  query["prefix"] = start.key;
  return {.action = "list",
          .method = "GET",
          .object = start,
          .query = std::move(query),
          .is_to_bucket = true,
          .has_document = true};
}

/// Makes `request` ask for the page after this one. Returns false if there is none.
bool turn_page(Request& request, pugi::xml_node page, const Fields& markers) {
  if (!page.child("IsTruncated").text().as_bool()) return false;
  const Fields before = request.query;
  for (const auto& [parameter, element] : markers) request.query[parameter] = page.child_value(element.c_str());
  if (request.query == before) throw_permanent("cannot list " + request.object.url() + ": the store repeats a page");
  return true;
}

}  // namespace

std::vector<FileInfo> list_keys(Client& client, const Location& start, ListingScope scope) {
  // XML cannot hold every character of a key.
  Request request = listing_request(start, {{"list-type", "2"}, {"encoding-type", "url"}});
  if (!scope.is_recursive) request.query["delimiter"] = "/";
  if (scope.wants_one) request.query["max-keys"] = "1";
  std::vector<FileInfo> found;
  for (bool has_more = true; has_more && (found.empty() || !scope.wants_one);) {
    const Reply reply = client.send(request);
    const pugi::xml_node page = reply.document.child("ListBucketResult");
    if (page.empty()) throw_permanent("cannot list " + start.url() + ": the reply is no listing; check s3.endpoint");
    const auto decoded = [is_encoded = !page.child("EncodingType").empty()](std::string key) {
      if (!is_encoded) return key;
      std::ranges::replace(key, '+', ' ');
      return path_unescaped(key);
    };
    for (const pugi::xml_node object : page.children("Contents")) {
      found.push_back({.name = decoded(object.child_value("Key")),
                       .size = object.child("Size").text().as_ullong(),
                       .modified_nanos = parse_modified(object.child_value("LastModified"), "%Y-%m-%dT%T"),
                       .tag = object.child_value("ETag")});
    }
    for (const pugi::xml_node folder : page.children("CommonPrefixes")) {
      found.push_back({decoded(folder.child_value("Prefix")), FileInfo::Kind::folder});
    }
    has_more = turn_page(request, page, {{"continuation-token", "NextContinuationToken"}});
  }
  return found;
}

std::vector<OpenUpload> list_uploads(Client& client, const Location& start) {
  Request request = listing_request(start, {{"uploads", ""}});
  request.accepted = {403, 501};
  std::vector<OpenUpload> found;
  for (bool has_more = true; has_more;) {
    const Reply reply = client.send(request);
    for (const pugi::xml_node upload : reply.root().children("Upload")) {
      found.push_back({upload.child_value("Key"), upload.child_value("UploadId")});
    }
    has_more =
        turn_page(request, reply.root(), {{"key-marker", "NextKeyMarker"}, {"upload-id-marker", "NextUploadIdMarker"}});
  }
  return found;
}

std::int64_t parse_modified(const std::string& text, const char* format) {
  std::tm time{};
  return ::strptime(text.c_str(), format, &time) == nullptr ? 0 : std::int64_t{::timegm(&time)} * 1'000'000'000;
}

}  // namespace weir::s3

// AWS Signature Version 4, as S3 takes it. libcurl 7.88 can sign too, but does not put the query or the path into
// their canonical form.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "weir/core/time.hpp"

namespace weir::s3 {

struct Credentials {
  std::string access_key;  // empty: requests are anonymous
  std::string secret_key;
  std::string session_token;

  bool operator==(const Credentials&) const = default;
};

using Fields = std::map<std::string, std::string>;

struct SignedParts {
  std::string_view method;
  std::string_view path;   // percent-encoded
  std::string_view query;  // from canonical_query()
  std::string_view body;
};

std::string canonical_query(const Fields& query);

/// Adds the date, the body's hash, any token and the authorization to `headers`, which have names in lower case and
/// include the host.
void sign(const SignedParts& request, Fields& headers, const Credentials& credentials, const std::string& region,
          Timestamp now);

/// The value of the header Content-MD5.
std::string content_md5(std::string_view body);

}  // namespace weir::s3

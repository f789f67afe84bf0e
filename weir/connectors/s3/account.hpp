// Where S3 is and who asks: from the options, the AWS_* variables or the shared files, in that order.
#pragma once

#include <functional>
#include <string>

#include "weir/connectors/s3/signature.hpp"
#include "weir/core/settings.hpp"

namespace weir::s3 {

/// The value of an environment variable, or an empty string.
using Variables = std::function<std::string(const char* name)>;
std::string process_variable(const char* name);

/// How requests reach one bucket.
struct BucketAddress {
  std::string scheme;  // http or https
  std::string host;    // with its port, if one was given
  std::string path;    // what comes before the slash of a key: empty, or the bucket
};

struct Account {
  /// Throws a usage error for half a pair of keys, a missing profile or a malformed endpoint.
  static Account find(const StoreOptions& options, const Variables& variables = process_variable);

  BucketAddress address_of(const std::string& bucket) const;

  std::string scheme;
  std::string host;
  std::string region;
  bool is_path_style = false;
  std::string ca_file;
  Credentials credentials;
  std::string origin;  // of the credentials, for errors
};

}  // namespace weir::s3

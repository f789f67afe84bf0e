#include "weir/connectors/s3/account.hpp"

#include <cstdlib>
#include <initializer_list>
#include <optional>

#include "weir/core/error.hpp"
#include "weir/core/path.hpp"
#include "weir/core/storage.hpp"
#include "weir/core/text.hpp"

namespace weir::s3 {
namespace {

std::string first_given(std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    if (!value.empty()) return value;
  }
  return "";
}

std::string field_of(const Fields& fields, const std::string& key) {
  const auto found = fields.find(key);
  return found == fields.end() ? "" : found->second;
}

std::string without_margins(std::string_view text) {
  constexpr std::string_view blanks = " \t\r";
  const std::size_t first = text.find_first_not_of(blanks);
  return first == std::string_view::npos ? ""
                                         : std::string(text.substr(first, text.find_last_not_of(blanks) - first + 1));
}

/// Nothing if the file or the section is missing.
std::optional<Fields> read_section(const std::string& file, const std::string& name) {
  if (!local_storage().stat(file)) return std::nullopt;
  std::optional<Fields> fields;
  bool is_inside = false;
  for (const std::string& line : split_list(local_storage().read_all(file), '\n')) {
    const std::size_t equals = line.find('=');
    if (line.starts_with('[')) {
      is_inside = without_margins(line.substr(1, line.find(']') - 1)) == name;
      if (is_inside && !fields) fields.emplace();
    } else if (is_inside && fields && equals != std::string::npos) {
      (*fields)[without_margins(line.substr(0, equals))] = without_margins(line.substr(equals + 1));
    }
  }
  return fields;
}

struct Profile {
  std::string name;
  std::optional<Fields> fields;  // of both files
};

Profile read_profile(const Variables& variable) {
  const std::string home = variable("HOME") + "/.aws/";
  const std::string name = first_given({variable("AWS_PROFILE"), "default"});
  std::optional<Fields> fields =
      read_section(first_given({variable("AWS_SHARED_CREDENTIALS_FILE"), home + "credentials"}), name);
  std::optional<Fields> config = read_section(first_given({variable("AWS_CONFIG_FILE"), home + "config"}),
                                              name == "default" ? name : "profile " + name);
  if (fields && config) fields->merge(*config);
  return {name, fields ? fields : config};
}

void find_credentials(Account& account, const StoreOptions& options, const Variables& variable,
                      const Profile& profile) {
  const Fields fields = profile.fields.value_or(Fields{});
  const std::initializer_list<std::pair<Credentials, std::string>> places{
      {{field_of(options, "s3.access-key"), field_of(options, "s3.secret-key"), field_of(options, "s3.session-token")},
       "the options s3.access-key and s3.secret-key"},
      {{variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN")},
       "the variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"},
      {{field_of(fields, "aws_access_key_id"), field_of(fields, "aws_secret_access_key"),
        field_of(fields, "aws_session_token")},
       "the AWS profile '" + profile.name + "'"}};
  for (const auto& [credentials, origin] : places) {
    if (credentials.access_key.empty() && credentials.secret_key.empty()) continue;
    if (credentials.access_key.empty() || credentials.secret_key.empty()) {
      throw_usage("S3 needs an access key and a secret key, but only one is given by " + origin);
    }
    account.credentials = credentials;
    account.origin = origin;
    return;
  }
  if (!variable("AWS_PROFILE").empty()) {
    throw_usage("AWS_PROFILE names '" + profile.name + "', but the shared credentials file has no keys for it");
  }
}

/// As in s3.eu-west-1.amazonaws.com.
std::string region_in(const std::string& host) {
  std::vector<std::string> labels = split_list(host, '.');
  std::erase(labels, "vpce");  // It follows the region in the name of a private endpoint.
  const bool has_region = labels.size() >= 4 && host.ends_with(".amazonaws.com") && labels[labels.size() - 3] != "s3";
  return has_region ? labels[labels.size() - 3] : "";
}

void set_endpoint(Account& account, std::string endpoint) {
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (!is_url(endpoint)) endpoint = "https://" + endpoint;
  account.scheme = scheme_of(endpoint);
  account.host = endpoint.substr(account.scheme.size() + 3);
  if ((account.scheme != "http" && account.scheme != "https") || account.host.empty() ||
      account.host.find_first_of("/@?# ") != std::string::npos) {
    throw_usage("the endpoint of S3 must be a host or a URL such as http://host:9000, without a path or a user");
  }
}

}  // namespace

std::string process_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Account Account::find(const StoreOptions& options, const Variables& variables) {
  const Profile profile = read_profile(variables);
  const Fields fields = profile.fields.value_or(Fields{});
  Account account{.is_path_style = field_of(options, "s3.path.style.access") == "true",
                  .ca_file = first_given({variables("AWS_CA_BUNDLE"), field_of(fields, "ca_bundle")})};
  const std::string endpoint = first_given({field_of(options, "s3.endpoint"), variables("AWS_ENDPOINT_URL_S3"),
                                            variables("AWS_ENDPOINT_URL"), field_of(fields, "endpoint_url")});
  if (!endpoint.empty()) set_endpoint(account, endpoint);
  account.region = first_given({field_of(options, "s3.region"), region_in(account.host), variables("AWS_REGION"),
                                variables("AWS_DEFAULT_REGION"), field_of(fields, "region"), "us-east-1"});
  if (endpoint.empty()) {
    set_endpoint(account, "s3." + account.region + ".amazonaws.com" + (account.region.starts_with("cn-") ? ".cn" : ""));
  }
  find_credentials(account, options, variables, profile);
  return account;
}

BucketAddress Account::address_of(const std::string& bucket) const {
  const std::string name = host.substr(0, host.find(':'));
  const bool is_named =
      name != "localhost" && name.find_first_not_of("0123456789.") != std::string::npos && name[0] != '[';
  // A certificate's wildcard covers one label.
  const bool is_label = bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  if (is_path_style || !is_named || !is_label) return {scheme, host, "/" + bucket};
  return {scheme, bucket + "." + host, ""};
}

}  // namespace weir::s3

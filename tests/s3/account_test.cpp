// Signatures, addresses and paths. Nothing here is sent anywhere.
#include "weir/connectors/s3/account.hpp"

#include <catch2/catch.hpp>

#include "weir/core/path.hpp"

namespace weir::s3 {
namespace {

using Catch::Contains;

/// With the keys, the bucket and the time of the examples in Amazon's documentation of signatures for S3.
std::string example_signature(const char* method, const char* path, const Fields& query, Fields headers,
                              std::string_view body = {}) {
  headers["host"] = "examplebucket.s3.amazonaws.com";
  sign({method, path, canonical_query(query), body}, headers,
       {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"}, "us-east-1",
       from_millis(1'369'353'600'000));
  const std::string& authorization = headers.at("authorization");
  return authorization.substr(authorization.rfind('=') + 1);
}

Account account_of(const StoreOptions& options, Fields variables = {}) {
  variables.emplace("HOME", "/dev/null");
  return Account::find(options, [&](const char* name) { return variables[name]; });
}

std::string address_text(const Account& account, const std::string& bucket) {
  const BucketAddress address = account.address_of(bucket);
  return address.scheme + "://" + address.host + address.path;
}

TEST_CASE("signatures match the published examples") {
  CHECK(example_signature("GET", "/test.txt", {}, {{"range", "bytes=0-9"}}) ==
        "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
  CHECK(example_signature("PUT", "/test%24file.text", {},
                          {{"date", "Fri, 24 May 2013 00:00:00 GMT"}, {"x-amz-storage-class", "REDUCED_REDUNDANCY"}},
                          "Welcome to Amazon S3.") ==
        "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
  CHECK(example_signature("GET", "/", {{"lifecycle", ""}}, {}) ==
        "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
  CHECK(example_signature("GET", "/", {{"prefix", "J"}, {"max-keys", "2"}}, {}) ==
        "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
  CHECK(content_md5("") == "1B2M2Y8AsgTpgAmY7PhCfg==");
}

TEST_CASE("a session token is sent and signed") {
  const Account account =
      account_of({}, {{"AWS_ACCESS_KEY_ID", "a"}, {"AWS_SECRET_ACCESS_KEY", "b"}, {"AWS_SESSION_TOKEN", "c"}});
  Fields headers;
  sign({"GET", "/"}, headers, account.credentials, account.region, {});
  CHECK(headers["x-amz-security-token"] == "c");
  CHECK_THAT(headers["authorization"], Contains(";x-amz-security-token,"));
}

TEST_CASE("keys of different places are never mixed") {
  const Fields variables{{"AWS_ACCESS_KEY_ID", "a"}, {"AWS_SECRET_ACCESS_KEY", "b"}, {"AWS_SESSION_TOKEN", "c"}};
  CHECK(account_of({{"s3.access-key", "x"}, {"s3.secret-key", "y"}}, variables).credentials == Credentials{"x", "y"});
  CHECK_THROWS_WITH(account_of({{"s3.access-key", "x"}}, variables), Contains("only one is given by the options"));
  CHECK_THROWS_WITH(account_of({}, {{"AWS_PROFILE", "work"}}), Contains("'work'"));
}

TEST_CASE("a bucket's address follows the endpoint, the region and its name") {
  CHECK(address_text(account_of({}), "shop") == "https://shop.s3.us-east-1.amazonaws.com");
  CHECK(address_text(account_of({}, {{"AWS_REGION", "eu-west-1"}}), "my.shop") ==
        "https://s3.eu-west-1.amazonaws.com/my.shop");
  CHECK(account_of({{"s3.endpoint", "s3.eu-north-1.amazonaws.com"}}).region == "eu-north-1");
  CHECK(account_of({{"s3.endpoint", "bucket.vpce-1a2b.s3.eu-north-1.vpce.amazonaws.com"}}).region == "eu-north-1");
  CHECK(address_text(account_of({{"s3.endpoint", "store.test/"}}), "shop") == "https://shop.store.test");
  CHECK(address_text(account_of({{"s3.endpoint", "store.test"}, {"s3.path.style.access", "true"}}), "shop") ==
        "https://store.test/shop");
  CHECK(address_text(account_of({}, {{"AWS_ENDPOINT_URL", "http://[::1]:9000"}}), "shop") == "http://[::1]:9000/shop");
  CHECK_THROWS_WITH(account_of({{"s3.endpoint", "http://me:hunter2@host"}}), !Contains("hunter2"));
}

TEST_CASE("URLs keep their scheme and host through every helper") {
  CHECK(absolute_path("s3://b/x") == "s3://b/x");
  CHECK(normal_path("s3://b//x/./y/") == "s3://b/x/y");
  CHECK(canonical_path("s3a://b/") == "s3://b");
  CHECK(lies_in("s3p://b/x/y", "s3://b/x/"));
  CHECK_FALSE(lies_in("s3://b/xy", "s3://b/x"));
  CHECK_FALSE(is_url("folder/s3://b"));
  CHECK(normal_path("/") == "/");
}

}  // namespace
}  // namespace weir::s3

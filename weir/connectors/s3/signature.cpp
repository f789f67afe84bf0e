#include "weir/connectors/s3/signature.hpp"

#include <array>

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "weir/connectors/remote/http.hpp"
#include "weir/core/error.hpp"

namespace weir::s3 {
namespace {

using Digest = std::array<unsigned char, 32>;

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Digest digest_of(std::string_view bytes, const EVP_MD* kind) {
  Digest digest{};
  if (::EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, kind, nullptr) != 1) {
    throw_permanent("OpenSSL does not offer a digest that S3 needs");
  }
  return digest;
}

std::string hexadecimal(const Digest& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

std::string sha256_text(std::string_view bytes) { return hexadecimal(digest_of(bytes, ::EVP_sha256())); }

Digest hmac_of(const void* key, std::size_t key_size, std::string_view text) {
  Digest digest{};
  ::HMAC(::EVP_sha256(), key, static_cast<int>(key_size), unsigned_bytes(text), text.size(), digest.data(), nullptr);
  return digest;
}

}  // namespace

std::string canonical_query(const Fields& query) {
  std::string text;
  for (const auto& [name, value] : query)
    text += (text.empty() ? "" : "&") + name + "=" + remote::percent_encode(value);
  return text;
}

void sign(const SignedParts& request, Fields& headers, const Credentials& credentials, const std::string& region,
          Timestamp now) {
  const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(now)));
  const std::string day = time.substr(0, 8);
  const std::string body_hash = sha256_text(request.body);
  headers["x-amz-date"] = time;
  headers["x-amz-content-sha256"] = body_hash;
  if (!credentials.session_token.empty()) headers["x-amz-security-token"] = credentials.session_token;

  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    lines += fmt::format("{}:{}\n", name, value);
    names += (names.empty() ? "" : ";") + name;
  }
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, request.path, request.query, lines, names, body_hash);
  const std::string scope = day + "/" + region + "/s3/aws4_request";
  const std::string summary = fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256_text(canonical));

  const std::string secret = "AWS4" + credentials.secret_key;
  Digest key = hmac_of(secret.data(), secret.size(), day);
  for (const std::string_view step : std::array<std::string_view, 4>{region, "s3", "aws4_request", summary}) {
    key = hmac_of(key.data(), key.size(), step);
  }
  headers["authorization"] = fmt::format("AWS4-HMAC-SHA256 Credential={}/{},SignedHeaders={},Signature={}",
                                         credentials.access_key, scope, names, hexadecimal(key));
}

std::string content_md5(std::string_view body) {
  constexpr int md5_bytes = 16;
  std::array<char, 25> text{};
  ::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), digest_of(body, ::EVP_md5()).data(), md5_bytes);
  return text.data();
}

}  // namespace weir::s3

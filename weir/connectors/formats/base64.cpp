#include "weir/connectors/formats/base64.hpp"

#include <openssl/evp.h>

namespace weir {
namespace {

const unsigned char* as_unsigned(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

}  // namespace

void append_base64(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  out.resize(start + (bytes.size() + 2) / 3 * 4);
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&out[start]), as_unsigned(bytes), static_cast<int>(bytes.size()));
}

std::optional<std::string> parse_base64(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  std::string padded(digits);
  padded.resize((digits.size() + 3) / 4 * 4, 'A');
  std::string bytes(padded.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()), as_unsigned(padded),
                                   static_cast<int>(padded.size()));
  if (size != std::ssize(padded) / 4 * 3 || digits.size() % 4 == 1 || digits.find('=') != digits.npos)
    return std::nullopt;
  bytes.resize(digits.size() * 3 / 4);
  return bytes;
}

}  // namespace weir

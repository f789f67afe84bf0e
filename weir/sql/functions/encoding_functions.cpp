// The functions that turn text into other forms and back: digests, Base64, hexadecimal, character sets and URLs.
#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>

#include <openssl/evp.h>
#include <uniconv.h>

#include "weir/connectors/formats/base64.hpp"
#include "weir/core/error.hpp"
#include "weir/sql/functions/characters.hpp"

namespace weir::sql {
namespace {

const unsigned char* bytes_of(Text text) { return reinterpret_cast<const unsigned char*>(text.data()); }

void append_hex(std::string& out, unsigned char byte, const char* digits) {
  out += digits[byte >> 4U];
  out += digits[byte & 15U];
}

std::optional<char> parse_hex(Text digits) {
  unsigned char byte = 0;
  const char* const end = digits.data() + digits.size();
  return std::from_chars(digits.data(), end, byte, 16).ptr == end ? std::optional(static_cast<char>(byte))
                                                                  : std::nullopt;
}

/// Bytes in a character set as text. What the set does not have becomes a question mark.
Text decode(TextArena& arena, Text bytes, const char* charset) {
  std::size_t size = 0;
  const std::unique_ptr<std::uint8_t, void (*)(void*)> text(
      u8_conv_from_encoding(charset, iconveh_question_mark, bytes.data(), bytes.size(), nullptr, nullptr, &size),
      std::free);
  if (!text) throw_permanent(excerpt(bytes) + " is not valid " + charset);
  return arena.store({reinterpret_cast<const char*>(text.get()), size});
}

/// Keeps the algorithm that it last used, since finding one costs more than a short digest.
class Digester {
 public:
  Text operator()(TextArena& arena, Text text, Text algorithm) {
    if (algorithm != name_) {
      name_ = algorithm;
      digest_.reset(EVP_MD_fetch(nullptr, name_.c_str(), nullptr), EVP_MD_free);
    }
    std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
    unsigned size = 0;
    if (!digest_ || EVP_Digest(text.data(), text.size(), bytes.data(), &size, digest_.get(), nullptr) != 1) {
      throw_permanent("OpenSSL does not offer the digest " + name_);
    }
    hex_.clear();
    for (const unsigned char byte : std::span(bytes).first(size)) append_hex(hex_, byte, "0123456789abcdef");
    return arena.store(hex_);
  }

 private:
  std::string name_;
  std::shared_ptr<EVP_MD> digest_;
  std::string hex_;
};

Expr bind_digest(Binding& call) {
  return bind_text<Text>(call, [name = call.name, digest = Digester()](TextArena& arena, Text text) mutable {
    return digest(arena, text, name);
  });
}

Expr bind_sha2(Binding& call) {
  return bind_text<Text, std::int64_t>(
      call, [digest = Digester()](TextArena& arena, Text text, std::int64_t bits) mutable {
        if (bits != 224 && bits != 256 && bits != 384 && bits != 512) {
          throw_permanent("SHA2 has 224, 256, 384 or 512 bits, not " + std::to_string(bits));
        }
        return digest(arena, text, "SHA" + std::to_string(bits));
      });
}

Text to_base64(TextArena& arena, Text bytes) {
  check_result_size((bytes.size() + 2) / 3 * 4);
  std::string digits;
  append_base64(digits, bytes);
  return arena.store(digits);
}

Text from_base64(TextArena& arena, Text text) {
  const std::optional<std::string> bytes = parse_base64(text);
  if (!bytes) throw_permanent("FROM_BASE64: " + excerpt(text) + " is not Base64");
  return is_ascii(*bytes) ? arena.store(*bytes) : decode(arena, *bytes, "UTF-8");
}

/// As in Flink, the first of an odd number of digits gives a zero byte.
MaybeText unhex(TextArena& arena, Text digits) {
  std::string bytes(digits.size() % 2, '\0');
  if (!parse_hex(digits.substr(0, bytes.size()))) return std::nullopt;
  for (std::size_t next = bytes.size(); next < digits.size(); next += 2) {
    const std::optional<char> byte = parse_hex(digits.substr(next, 2));
    if (!byte) return std::nullopt;
    bytes += *byte;
  }
  return arena.store(bytes);
}

std::string charset_named(Text name) {
  std::string upper(name);
  for (char& letter : upper) letter = static_cast<char>(letter >= 'a' ? letter - 32 : letter);
  for (const Text known : {"UTF-8", "US-ASCII", "ISO-8859-1", "UTF-16", "UTF-16BE", "UTF-16LE"}) {
    if (upper == known) return upper;
  }
  throw_permanent("unknown character set " + excerpt(name) +
                  "; use UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE or UTF-16LE");
}

// Java's UTF-16 is big-endian, and written with a byte order mark.
Text encode_as(TextArena& arena, Text text, Text name) {
  const std::string charset = charset_named(name);
  if (charset == "UTF-8" || text.empty()) return text;
  if (charset == "UTF-16") return encode_as(arena, "\ufeff" + std::string(text), "UTF-16BE");
  std::size_t size = 0;
  const std::unique_ptr<char, void (*)(void*)> bytes(
      u8_conv_to_encoding(charset.c_str(), iconveh_question_mark, bytes_of(text), text.size(), nullptr, nullptr, &size),
      std::free);
  if (!bytes) throw_permanent("cannot encode " + excerpt(text) + " as " + charset);
  return arena.store({bytes.get(), size});
}

Text decode_from(TextArena& arena, Text bytes, Text name) {
  const std::string charset = charset_named(name);
  const bool has_mark = bytes.starts_with("\xfe\xff") || bytes.starts_with("\xff\xfe");
  return decode(arena, bytes, charset == "UTF-16" && !has_mark ? "UTF-16BE" : charset.c_str());
}

bool is_alphanumeric(char byte) { return (byte >= '0' && byte <= '9') || ((byte | 32) >= 'a' && (byte | 32) <= 'z'); }

Text url_encode(TextArena& arena, Text text) {
  std::string out;
  for (const char byte : text) {
    if (is_alphanumeric(byte) || Text(".-*_ ").find(byte) != Text::npos) {
      out += byte == ' ' ? '+' : byte;
    } else {
      append_hex(out += '%', static_cast<unsigned char>(byte), "0123456789ABCDEF");
    }
  }
  check_result_size(out.size());
  return arena.store(out);
}

MaybeText url_decode(TextArena& arena, Text text) {
  std::string out;
  for (std::size_t next = 0; next < text.size(); ++next) {
    std::optional<char> byte = text[next] == '+' ? ' ' : text[next];
    if (byte == '%') byte = (next += 2) < text.size() ? parse_hex(text.substr(next - 1, 2)) : std::nullopt;
    if (!byte) return std::nullopt;
    out += *byte;
  }
  return is_ascii(out) ? arena.store(out) : decode(arena, out, "UTF-8");
}

/// Cuts `text` at the first `separator` and returns what followed it.
MaybeText cut_at(Text& text, char separator) {
  const std::size_t found = text.find(separator);
  if (found == Text::npos) return std::nullopt;
  return std::exchange(text, text.substr(0, found)).substr(found + 1);
}

MaybeText url_part(Text url, Text part) {
  const MaybeText fragment = cut_at(url, '#');
  Text protocol = url;
  MaybeText file = cut_at(protocol, ':');
  const auto fits_protocol = [](char byte) {
    return is_alphanumeric(byte) || byte == '+' || byte == '-' || byte == '.';
  };
  if (!file || protocol.empty() || !std::ranges::all_of(protocol, fits_protocol)) return std::nullopt;
  MaybeText authority;
  if (file->starts_with("//")) {
    authority = file->substr(2, file->find_first_of("/?", 2) - 2);
    file->remove_prefix(2 + authority->size());
  }
  Text path = *file;
  const MaybeText query = cut_at(path, '?');
  if (part == "PATH") return path;
  if (part == "QUERY") return query;
  if (part == "REF") return fragment;
  if (part == "PROTOCOL") return protocol;
  if (part == "FILE") return file;
  if (part == "AUTHORITY") return authority;
  Text user = authority.value_or("");
  const MaybeText after_user = cut_at(user, '@');
  if (part == "USERINFO") return after_user ? MaybeText(user) : std::nullopt;
  const Text host = after_user.value_or(user);
  if (part == "HOST") return host.substr(0, host.starts_with('[') ? host.find(']') + 1 : host.find(':'));
  return std::nullopt;
}

MaybeText url_parameter(Text url, Text part, Text key) {
  for (MaybeText rest = part == "QUERY" ? url_part(url, part) : std::nullopt; rest;) {
    Text name = *rest;
    rest = cut_at(name, '&');
    if (const MaybeText value = cut_at(name, '='); value && name == key) return value;
  }
  return std::nullopt;
}

constexpr FunctionEntry encoding_entries[] = {
    {"MD5,SHA1,SHA224,SHA256,SHA384,SHA512", "MD5, SHA1, SHA224, SHA256, SHA384 or SHA512(text)", 1, 1, bind_digest},
    {"SHA2", "SHA2(text, bits)", 2, 2, bind_sha2},
    {"TO_BASE64", "TO_BASE64(text)", 1, 1, [](Binding& call) { return bind_text<Text>(call, to_base64); }},
    {"FROM_BASE64", "FROM_BASE64(text)", 1, 1, [](Binding& call) { return bind_text<Text>(call, from_base64); }},
    {"UNHEX", "UNHEX(text)", 1, 1, [](Binding& call) { return bind_strict<Text, Text>(call, {TypeId::bytes}, unhex); }},
    {"ENCODE", "ENCODE(text, charset)", 2, 2,
     [](Binding& call) { return bind_strict<Text, Text, Text>(call, {TypeId::bytes}, encode_as); }},
    {"DECODE", "DECODE(bytes, charset)", 2, 2, [](Binding& call) { return bind_text<Text, Text>(call, decode_from); }},
    {"URL_ENCODE", "URL_ENCODE(text)", 1, 1, [](Binding& call) { return bind_text<Text>(call, url_encode); }},
    {"URL_DECODE", "URL_DECODE(text)", 1, 1, [](Binding& call) { return bind_text<Text>(call, url_decode); }},
    {"PARSE_URL", "PARSE_URL(url, part[, key])", 2, 3,
     [](Binding& call) {
       return call.arguments.size() == 2 ? bind_text<Text, Text>(call, url_part)
                                         : bind_text<Text, Text, Text>(call, url_parameter);
     }},
};

}  // namespace

std::span<const FunctionEntry> encoding_functions() { return encoding_entries; }

}  // namespace weir::sql

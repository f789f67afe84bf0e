#include "weir/connectors/site_to_site/server/handshake.hpp"

#include <algorithm>
#include <charconv>

#include <strings.h>

namespace weir::site_to_site::server {
namespace {

constexpr std::int32_t most_properties = 32;

struct Resource {
  std::string_view name;
  std::int32_t oldest;
  std::int32_t newest;
};

void answer_offer(Output& out, std::uint8_t verdict, std::string_view details = {}) {
  out.write(std::string(1, static_cast<char>(verdict)).append(details));
  out.flush();
}

[[noreturn]] void refuse_offer(Output& out, const std::string& reason) {
  std::string details;
  put_utf(details, reason);
  answer_offer(out, resource_refused, details);
  throw Error(ErrorKind::transient, reason);
}

/// A client that is told the newest version has one more try.
void negotiate(Input& in, Output& out, const Resource& resource) {
  for (const bool is_first : {true, false}) {
    const bool is_named = in.utf() == resource.name;
    const std::int32_t version = in.i32();
    if (!is_named || version < resource.oldest || (version > resource.newest && !is_first)) break;
    if (version <= resource.newest) return answer_offer(out, resource_accepted);
    std::string newest;
    put_i32(newest, resource.newest);
    answer_offer(out, other_version, newest);
  }
  refuse_offer(out, "expected " + std::string(resource.name) + " in a version from " + std::to_string(resource.oldest) +
                        " to " + std::to_string(resource.newest));
}

std::int64_t property_number(const std::string& name, const std::string& value, std::int64_t most) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (error != std::errc{} || end != value.data() + value.size() || number < 0) {
    throw Refused(Code::illegal_property_value, name + " must be a whole number that is not negative");
  }
  return std::min(number, most);
}

}  // namespace

void Handshake::set(const std::string& name, const std::string& value) {
  if (name == "GZIP") {
    compresses = ::strcasecmp(value.c_str(), "true") == 0;
    if (!compresses && ::strcasecmp(value.c_str(), "false") != 0) {
      throw Refused(Code::illegal_property_value, "GZIP must be true or false");
    }
  } else if (name == "PORT_IDENTIFIER") {
    port_id = value;
  } else if (name == "REQUEST_EXPIRATION_MILLIS") {
    timeout = Duration{property_number(name, value, INT32_MAX)};
  } else if (name == "BATCH_COUNT") {
    batch.count = static_cast<std::uint32_t>(property_number(name, value, INT32_MAX));
  } else if (name == "BATCH_SIZE") {
    batch.bytes = static_cast<std::uint64_t>(property_number(name, value, INT64_MAX));
  } else if (name == "BATCH_DURATION") {
    batch.duration = Duration{property_number(name, value, INT32_MAX)};
  } else {
    throw Refused(Code::unknown_property_name, "the property " + name + " is unknown");
  }
}

Handshake read_handshake(Input& in, Output& out) {
  std::string opening;
  in.append_to(opening, magic.size());
  if (opening != magic) throw Error(ErrorKind::transient, "it speaks neither site-to-site nor HTTP");
  negotiate(in, out, {protocol_name, 5, 6});

  in.utf();  // the connection's id
  Handshake handshake{.url = in.utf()};
  const std::int32_t count = in.i32();
  if (count < 0 || count > most_properties) {
    throw Refused(Code::abort, "a handshake has at most " + std::to_string(most_properties) + " properties");
  }
  // All are read before any is refused, so that closing the connection does not reset it.
  std::vector<std::pair<std::string, std::string>> properties(static_cast<std::size_t>(count));
  for (auto& [name, value] : properties) {
    name = in.utf();
    value = in.utf();
  }
  for (const auto& [name, value] : properties) handshake.set(name, value);
  if (std::ranges::none_of(properties, [](const auto& property) { return property.first == "GZIP"; })) {
    throw Refused(Code::missing_property, "GZIP");
  }
  return handshake;
}

void negotiate_codec(Input& in, Output& out, const Handshake& handshake) {
  if (handshake.port_id) return negotiate(in, out, {codec_name, 1, 1});
  in.utf();
  in.i32();
  refuse_offer(out, "the handshake has named no port");
}

}  // namespace weir::site_to_site::server

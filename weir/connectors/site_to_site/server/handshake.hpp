// How a RAW connection opens, and the wishes that a client states there or in HTTP headers. It touches no socket.
#pragma once

#include <optional>
#include <string>

#include "weir/connectors/site_to_site/wire/responses.hpp"
#include "weir/core/error.hpp"

namespace weir::site_to_site::server {

/// A request that the protocol has a code for refusing.
struct Refused : Error {
  Refused(Code reason, const std::string& message) : Error(ErrorKind::transient, message), code(reason) {}
  Code code;
};

struct Handshake {
  std::string url;  // of this server
  std::optional<std::string> port_id;
  bool compresses = false;
  Duration timeout{0};
  BatchLimits batch;

  /// Takes a property under its RAW name. Throws Refused.
  void set(const std::string& name, const std::string& value);
};

/// Reads the magic, negotiates the protocol, and reads the handshake, which it leaves unanswered. Throws Refused for a
/// property at fault.
Handshake read_handshake(Input& in, Output& out);
void negotiate_codec(Input& in, Output& out, const Handshake& handshake);

}  // namespace weir::site_to_site::server

// HOST:PORT, as people write it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir {

struct HostPort {
  std::string host;  // a name or an address, without brackets
  std::uint16_t port = 0;

  /// Takes "host:6123" and "[::1]:6123". Throws a usage error that starts with `what`, such as "--listen".
  static HostPort parse(std::string_view text, const std::string& what);
  /// The same, where the port may be left out.
  static HostPort parse(std::string_view text, std::uint16_t usual_port, const std::string& what);
  static bool has_port(std::string_view text);
  std::string text() const;
  /// By its spelling alone: "localhost", or an address in 127.0.0.0/8, or ::1.
  bool is_loopback() const;
  /// 0.0.0.0 or ::, which no other host can dial.
  bool is_wildcard() const;
};

}  // namespace weir

#include "weir/core/address.hpp"

#include <charconv>

#include <arpa/inet.h>

#include "weir/core/error.hpp"

namespace weir {

HostPort HostPort::parse(std::string_view text, const std::string& what) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const std::string_view digits = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  const bool has_brackets = host.starts_with('[') && host.ends_with(']');
  if (has_brackets) host = host.substr(1, host.size() - 2);
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), port);
  if (error != std::errc{} || end != digits.data() + digits.size() || host.empty() ||
      host.find_first_of(has_brackets ? "/[] ," : "/[] ,:") != std::string_view::npos) {
    throw_usage(what + " takes HOST:PORT, such as 127.0.0.1:6123 or [::1]:6123, not '" + std::string(text) + "'");
  }
  return {std::string(host), port};
}

HostPort HostPort::parse(std::string_view text, std::uint16_t usual_port, const std::string& what) {
  return has_port(text) ? parse(text, what) : parse(std::string(text) + ":" + std::to_string(usual_port), what);
}

bool HostPort::has_port(std::string_view text) {
  return !text.ends_with(']') && text.find(':') != std::string_view::npos;
}

std::string HostPort::text() const {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

bool HostPort::is_loopback() const {
  in_addr four{};
  in6_addr six{};
  if (::inet_pton(AF_INET, host.c_str(), &four) == 1) return ntohl(four.s_addr) >> 24U == IN_LOOPBACKNET;
  return ::inet_pton(AF_INET6, host.c_str(), &six) == 1 ? IN6_IS_ADDR_LOOPBACK(&six) : host == "localhost";
}

bool HostPort::is_wildcard() const { return host == "0.0.0.0" || host == "::"; }

}  // namespace weir

// The parameters that the site-to-site commands share.
#pragma once

#include <optional>
#include <string>

#include "weir/connectors/site_to_site/options.hpp"
#include "weir/node/command.hpp"

namespace weir::site_to_site {

class ClientFlags {
 public:
  /// The URL comes first, so the command declares the port next.
  void declare(Parameters& parameters);
  /// Throws a usage error.
  ClientOptions options(const std::string& port) const;

 private:
  std::optional<Proxy> proxy() const;

  std::string urls_;
  std::string transport_;
  bool compresses_ = false;
  TlsFiles tls_;
  std::string proxy_;
  std::string proxy_user_;
  std::string proxy_password_file_;
  std::string timeout_;
  std::string batch_count_;
  std::string batch_size_;
  std::string batch_duration_;
  std::string transactions_ = "1";
  std::string peer_file_;
};

}  // namespace weir::site_to_site

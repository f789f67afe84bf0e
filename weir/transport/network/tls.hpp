// Mutual TLS, among the nodes of a cluster and with other systems.
#pragma once

#include <memory>

#include "weir/transport/network/link_settings.hpp"
#include "weir/transport/network/preamble.hpp"
#include "weir/transport/network/stream.hpp"

struct ssl_ctx_st;

namespace weir {

/// For TLS 1.2 or later, where each end must show a certificate that the authority has signed. Throws a usage error
/// that names the file at fault.
std::shared_ptr<ssl_ctx_st> load_mutual_tls(const TlsFiles& files);

/// The socket must outlive the stream. With a `host`, the other end's certificate must be for it.
std::unique_ptr<Stream> secure_stream(ssl_ctx_st& context, const Descriptor& socket, Side side,
                                      const std::string& host = {});

/// A node passes if the cluster's authority has signed its certificate for both ends of a link. Host names are not
/// compared, since a node behind NAT is dialled under names that it does not know.
class TlsContext {
 public:
  /// Throws a usage error that names the file at fault.
  explicit TlsContext(const TlsFiles& files);

  /// The socket must outlive the stream.
  std::unique_ptr<Stream> secure(const Descriptor& socket, Side side) const;

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace weir

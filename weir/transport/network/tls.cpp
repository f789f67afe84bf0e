#include "weir/transport/network/tls.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "weir/transport/network/openssl.hpp"
#include "weir/transport/network/sockets.hpp"

namespace weir {
namespace {

constexpr std::size_t record_size = SSL3_RT_MAX_PLAIN_LENGTH;

int verify_node_certificate(int is_valid, X509_STORE_CTX* check) {
  if (is_valid == 0 || ::X509_STORE_CTX_get_error_depth(check) > 0) return is_valid;
  X509* const certificate = ::X509_STORE_CTX_get_current_cert(check);
  const auto serves = [&](int purpose) { return ::X509_check_purpose(certificate, purpose, 0) == 1; };
  if (serves(X509_PURPOSE_SSL_CLIENT) && serves(X509_PURPOSE_SSL_SERVER)) return 1;
  ::X509_STORE_CTX_set_error(check, X509_V_ERR_INVALID_PURPOSE);
  return 0;
}

void load(const std::string& path, const std::string& what, FunctionRef<int(const char*)> use) {
  try {
    Descriptor::open(path, O_RDONLY);
  } catch (const Error& error) {
    throw_usage(std::string(error.what()) + "; weir certificates makes the files for TLS");
  }
  ::ERR_clear_error();
  if (use(path.c_str()) != 1) throw_usage("cannot use " + path + " as " + what + ": " + take_openssl_error());
}

/// Does what every peer will do, so that a bad certificate is found at start-up.
void verify_own_certificate(SSL_CTX* context, const TlsFiles& files) {
  const auto check = own_openssl(::X509_STORE_CTX_new(), ::X509_STORE_CTX_free);
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(context, &chain);
  X509* const certificate = ::SSL_CTX_get0_certificate(context);
  require_openssl(::X509_STORE_CTX_init(check.get(), ::SSL_CTX_get_cert_store(context), certificate, chain) == 1);
  ::X509_STORE_CTX_set_verify_cb(check.get(), verify_node_certificate);
  if (::X509_verify_cert(check.get()) == 1) return;
  throw_usage(files.certificate + " is not a valid node certificate from the authority in " + files.authority + ": " +
              ::X509_verify_cert_error_string(::X509_STORE_CTX_get_error(check.get())));
}

/// OpenSSL's own way to use a socket, except that a write to a closed one raises no SIGPIPE.
const BIO_METHOD* quiet_socket_method() {
  static const auto method = [] {
    auto made = own_openssl(::BIO_meth_new(BIO_TYPE_SOCKET, "quiet socket"), ::BIO_meth_free);
    ::BIO_meth_set_create(made.get(), ::BIO_meth_get_create(::BIO_s_socket()));
    ::BIO_meth_set_destroy(made.get(), ::BIO_meth_get_destroy(::BIO_s_socket()));
    ::BIO_meth_set_ctrl(made.get(), ::BIO_meth_get_ctrl(::BIO_s_socket()));
    ::BIO_meth_set_read(made.get(), ::BIO_meth_get_read(::BIO_s_socket()));
    ::BIO_meth_set_write(made.get(), [](BIO* socket, const char* bytes, int size) {
      const auto number = static_cast<int>(BIO_get_fd(socket, nullptr));
      const auto sent = static_cast<int>(::send(number, bytes, static_cast<std::size_t>(size), MSG_NOSIGNAL));
      BIO_clear_retry_flags(socket);
      if (::BIO_sock_should_retry(sent) != 0) BIO_set_retry_write(socket);
      return sent;
    });
    return made;
  }();
  return method.get();
}

class TlsStream final : public Stream {
 public:
  TlsStream(SSL_CTX* context, const Descriptor& socket, Side side, const std::string& host)
      : tls_(own_openssl(::SSL_new(context), ::SSL_free)), host_(host) {
    BIO* const ends = ::BIO_new(quiet_socket_method());
    require_openssl(ends != nullptr);
    BIO_set_fd(ends, socket.get(), BIO_NOCLOSE);
    ::SSL_set_bio(tls_.get(), ends, ends);
    if (!host.empty()) {
      require_openssl(::SSL_set1_host(tls_.get(), host.c_str()) == 1);
      if (!is_ip_address(host)) SSL_set_tlsext_host_name(tls_.get(), host.c_str());
    }
    side == Side::dialler ? ::SSL_set_connect_state(tls_.get()) : ::SSL_set_accept_state(tls_.get());
  }

  bool shake_hands() override {
    return attempt([&] { return ::SSL_do_handshake(tls_.get()); }) > 0;
  }

  std::size_t read(std::span<const iovec> parts) override {
    const std::size_t count =
        attempt([&] { return ::SSL_read(tls_.get(), parts[0].iov_base, static_cast<int>(parts[0].iov_len)); });
    is_accepted_ = is_accepted_ || count > 0;
    return count;
  }

  std::size_t write(std::span<const iovec> parts) override {
    // Each record costs a system call, so short parts share one.
    std::array<char, record_size> gathered;
    iovec record = parts[0];
    if (record.iov_len < record_size) {
      record = {gathered.data(), 0};
      for (const iovec& part : parts) {
        const std::size_t size = std::min(part.iov_len, record_size - record.iov_len);
        std::memcpy(gathered.data() + record.iov_len, part.iov_base, size);
        record.iov_len += size;
      }
    }
    return attempt([&] { return ::SSL_write(tls_.get(), record.iov_base, static_cast<int>(record.iov_len)); });
  }

  bool needs_room() const override { return SSL_want_write(tls_.get()); }

  std::string peer_subject() const override {
    const X509* const certificate = ::SSL_get0_peer_certificate(tls_.get());
    if (certificate == nullptr) return {};
    const auto text = own_openssl(::BIO_new(::BIO_s_mem()), ::BIO_free);
    require_openssl(::X509_NAME_print_ex(text.get(), ::X509_get_subject_name(certificate), 0,
                                         XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB) >= 0);
    char* start = nullptr;
    const long size = BIO_get_mem_data(text.get(), &start);
    return {start, static_cast<std::size_t>(size)};
  }

 private:
  std::size_t attempt(FunctionRef<int()> call) {
    // The queue belongs to the thread, so what another link left there would fail this one.
    ::ERR_clear_error();
    errno = 0;
    const int result = call();
    const int error_number = errno;
    switch (::SSL_get_error(tls_.get(), result)) {
      case SSL_ERROR_NONE: return static_cast<std::size_t>(result);
      case SSL_ERROR_WANT_READ:
      case SSL_ERROR_WANT_WRITE: return 0;
      case SSL_ERROR_SSL: throw_failure();
      default: throw_disconnected(error_number);
    }
  }

  [[noreturn]] void throw_failure() const {
    const bool is_alert = ERR_GET_REASON(::ERR_peek_error()) >= SSL_AD_REASON_OFFSET;
    const std::string cause = take_openssl_error();
    if (is_accepted_) throw Error(ErrorKind::transient, "TLS failed: " + cause);
    const std::string remedy = "; all nodes need valid certificates from one authority";
    const long verdict = ::SSL_get_verify_result(tls_.get());
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
      throw Refusal("the other side's certificate is not for " + host_ +
                    "; reach it under a name that the certificate has, or give it one for this name");
    }
    if (verdict != X509_V_OK) {
      throw Refusal(std::string("the other side's certificate is not accepted: ") +
                    ::X509_verify_cert_error_string(verdict) + remedy);
    }
    throw Refusal((is_alert ? "the other side refused the TLS handshake: " : "the TLS handshake failed: ") + cause +
                  remedy);
  }

  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
  std::string host_;
  bool is_accepted_ = false;  // in TLS 1.3, a dialler learns of a refusal only when it first reads
};

/// `check_certificate` runs before the key is loaded.
std::shared_ptr<SSL_CTX> load_context(const TlsFiles& files, SSL_verify_cb verify,
                                      FunctionRef<void(SSL_CTX*)> check_certificate) {
  std::shared_ptr<SSL_CTX> owner = own_openssl(::SSL_CTX_new(::TLS_method()), ::SSL_CTX_free);
  SSL_CTX* const context = owner.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // Frames show where a message was cut short, so the end needs no notice.
  ::SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
  ::SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_read_ahead(context, 1);
  ::SSL_CTX_set_default_read_buffer_len(context, 4 * record_size);
  ::SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, verify);
  // Or an encrypted key would ask for its password on the terminal.
  ::SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });

  load(files.authority, "the authority's certificate",
       [&](const char* path) { return ::SSL_CTX_load_verify_file(context, path); });
  load(files.certificate, "the node's certificate",
       [&](const char* path) { return ::SSL_CTX_use_certificate_chain_file(context, path); });
  check_certificate(context);
  load(files.key, "the key of " + files.certificate, [&](const char* path) {
    return ::SSL_CTX_use_PrivateKey_file(context, path, SSL_FILETYPE_PEM) == 1 ? ::SSL_CTX_check_private_key(context)
                                                                               : 0;
  });
  return owner;
}

}  // namespace

std::shared_ptr<SSL_CTX> load_mutual_tls(const TlsFiles& files) {
  return load_context(files, nullptr, [](SSL_CTX*) {});
}

std::unique_ptr<Stream> secure_stream(SSL_CTX& context, const Descriptor& socket, Side side, const std::string& host) {
  return std::make_unique<TlsStream>(&context, socket, side, host);
}

TlsContext::TlsContext(const TlsFiles& files)
    : context_(load_context(files, verify_node_certificate,
                            [&](SSL_CTX* context) { verify_own_certificate(context, files); })) {}

std::unique_ptr<Stream> TlsContext::secure(const Descriptor& socket, Side side) const {
  return secure_stream(*context_, socket, side);
}

}  // namespace weir

// Connections that are not a proper node's are dropped, and harm no other link.
#include <csignal>
#include <sstream>

#include <malloc.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "tests/network/peers.hpp"
#include "weir/transport/network/openssl.hpp"
#include "weir/transport/network/sockets.hpp"

namespace weir::test {
namespace {

using Catch::Contains;

/// Read it only once the connection that is logged about has been dropped.
struct CapturedLog {
  CapturedLog() { spdlog::default_logger()->sinks() = {std::make_shared<spdlog::sinks::ostream_sink_mt>(text)}; }
  ~CapturedLog() { spdlog::default_logger()->sinks() = usual; }

  std::vector<spdlog::sink_ptr> usual = spdlog::default_logger()->sinks();
  std::ostringstream text;
};

/// Whether the node accepts a client that shows this certificate, or none, and checks nothing itself.
bool accepts_tls_client(const Node& node, const Credentials* shown, int highest_version) {
  std::signal(SIGPIPE, SIG_IGN);
  const Bare bare(node);
  bare.greet(true);
  const auto context = own_openssl(::SSL_CTX_new(::TLS_client_method()), ::SSL_CTX_free);
  ::SSL_CTX_set_security_level(context.get(), 0);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_VERSION);
  SSL_CTX_set_max_proto_version(context.get(), highest_version);
  if (shown != nullptr) {
    REQUIRE(::SSL_CTX_use_certificate_chain_file(context.get(), shown->files.certificate.c_str()) == 1);
    REQUIRE(::SSL_CTX_use_PrivateKey_file(context.get(), shown->files.key.c_str(), SSL_FILETYPE_PEM) == 1);
  }
  const auto tls = own_openssl(::SSL_new(context.get()), ::SSL_free);
  ::SSL_set_fd(tls.get(), bare.socket().get());
  char first = 0;
  if (::SSL_connect(tls.get()) == 1 && ::SSL_read(tls.get(), &first, 1) == 1) return true;
  bare.receive_all();
  return false;
}

TEST_CASE("garbage and connections that are cut short harm no link and leak no descriptor") {
  const CapturedLog log;
  const Credentials credentials;
  const bool uses_tls = GENERATE(false, true);
  Pair pair(uses_tls ? credentials.settings() : LinkSettings{});
  const std::size_t before = open_descriptors();
  const std::string request = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
  for (int check = 0; check < 50; ++check) Bare{pair.server};
  Bare(pair.server).send(Preamble{}.bytes().substr(0, 20));
  for (const std::string& garbage : {request, "WEIRDIAL" + std::string(preamble_size, '\xff')}) {
    const Bare bare(pair.server);
    bare.send(garbage);
    CHECK(bare.receive_all().empty());
  }
  {
    const Bare bare(pair.server);
    bare.greet(uses_tls);
    bare.send(request);
    bare.receive_all();
  }
  if (!uses_tls) {
    pair.server.accepted();
    CHECK_THAT(pair.server.closed().reason, Contains("unknown kind"));
  }
  pair.check_healthy();
  CHECK(eventually([&] { return open_descriptors() == before; }));
}

TEST_CASE("a silent client is dropped, before its preamble or after it") {
  const Credentials credentials;
  LinkSettings settings = impatient;
  settings.tls = credentials.files;
  const Node server(settings);
  const Bare silent(server);
  const Bare greeter(server);
  greeter.greet(true);
  CHECK(silent.receive_all().empty());
  CHECK(greeter.receive_all().empty());
}

TEST_CASE("a crowd of silent clients does not lock a node out") {
  Pair pair({.heartbeat_timeout = std::chrono::hours{1}});
  std::deque<Bare> crowd;
  for (int count = 0; count < 300; ++count) crowd.emplace_back(pair.server);
  CHECK(crowd.front().receive_all().empty());
  pair.client.network->dial(pair.server.address(), "");
  pair.server.accepted();
  pair.check_healthy();
}

TEST_CASE("a frame that breaks the rules ends its own link only") {
  const auto [header, reason] = GENERATE(table<FrameHeader, std::string>({
      {{FrameKind::bulk, max_fragment_size + 1}, "too large"},
      {{FrameKind::urgent, 1, max_message_size}, "too large"},
      {{FrameKind::bulk, 0, 6}, "does not fit"},
      {{FrameKind::credit, 0, 1}, "not due"},
      {{FrameKind::heartbeat, 1}, "unknown kind"},
      {{FrameKind::bulk, 5}, "closed"},
  }));
  Pair pair;
  const Bare bare(pair.server);
  bare.greet();
  pair.server.accepted();
  bare.send({FrameKind::bulk, 0, 5});
  bare.send(header);
  ::shutdown(bare.socket().get(), SHUT_WR);
  CHECK_THAT(pair.server.closed().reason, Contains(reason));
  pair.check_healthy();
}

TEST_CASE("a header's word does not make the receiver allocate its message") {
  const auto allocated = [] { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; };
  Node server;
  const Bare bare(server);
  bare.greet();
  server.accepted();
  const std::size_t before = allocated();
  bare.send({FrameKind::bulk, 1, max_message_size - 1});
  bare.send("x");
  bare.send({FrameKind::urgent});
  CHECK(server.message().empty());
  CHECK(allocated() < before + link_credit);
}

TEST_CASE("another version is refused on both sides, with both versions named") {
  const CapturedLog log;
  Node node;
  const Bare dialler(node);
  dialler.send(Preamble{.weir_version = "99.1\n"}.bytes());
  CHECK(dialler.receive_all() == Preamble{.side = Side::listener}.bytes());
  CHECK_THAT(log.text.str(), Contains("Weir 99.1\\x0a") && Contains(version));

  const Descriptor port = make_tcp_socket(AF_INET);
  SocketAddress address = resolve({"127.0.0.1", 0}).front();
  REQUIRE(::bind(port.get(), address.get(), address.size) == 0);
  REQUIRE(::listen(port.get(), 1) == 0);
  ::getsockname(port.get(), address.get(), &address.size);
  node.network->dial(address.numeric().text(), "");
  int accepted = -1;
  REQUIRE(eventually([&] { return (accepted = ::accept(port.get(), nullptr, nullptr)) >= 0; }));
  const Bare listener{Descriptor(accepted)};
  listener.send(Preamble{.side = Side::listener, .weir_version = "99.1"}.bytes());
  const LinkClosed closed = node.closed();
  CHECK(closed.is_refusal);
  CHECK_THAT(closed.reason, Contains("Weir 99.1") && Contains(version));
}

TEST_CASE("a dialler learns that it is refused over TLS, and why") {
  const CapturedLog log;
  const Credentials ours;
  const Credentials foreign;
  Pair pair(ours.settings());
  const auto refusal = [&](const LinkSettings& settings, const Node& server) {
    Node client(settings);
    client.network->send(client.network->dial(server.address(), ""), Lane::bulk, std::string(link_credit, 'x'));
    const LinkClosed closed = client.closed();
    CHECK(closed.is_refusal);
    pair.check_healthy();
    return closed.reason;
  };
  CHECK_THAT(refusal({}, pair.server), Contains("the other side uses TLS"));
  CHECK_THAT(refusal(ours.settings(), Node()), Contains("this side uses TLS"));
  CHECK_THAT(refusal(foreign.settings(), pair.server), Contains("certificate is not accepted"));
  foreign.trust(ours);
  CHECK_THAT(refusal(foreign.settings(), pair.server), Contains("the other side refused"));
}

TEST_CASE("only a valid certificate from the authority passes, with TLS 1.2 or later") {
  const CapturedLog log;
  const Credentials ours;
  const Credentials foreign;
  const Credentials expired(std::chrono::hours{-1});
  ours.trust(expired);
  Pair pair(ours.settings());
  const std::size_t before = open_descriptors();
  CHECK_FALSE(accepts_tls_client(pair.server, &ours, TLS1_1_VERSION));
  for (const int protocol : {TLS1_2_VERSION, TLS1_3_VERSION}) {
    for (const Credentials* shown : std::initializer_list<const Credentials*>{nullptr, &foreign, &expired}) {
      CHECK_FALSE(accepts_tls_client(pair.server, shown, protocol));
      pair.check_healthy();
    }
    REQUIRE(accepts_tls_client(pair.server, &ours, protocol));
    pair.server.accepted();
    pair.server.closed();
  }
  CHECK_THAT(log.text.str(), Contains("expired"));
  CHECK(eventually([&] { return open_descriptors() == before; }));
}

TEST_CASE("bad TLS files are named at start-up") {
  const Credentials ours;
  const Credentials foreign;
  const Credentials expired(std::chrono::hours{-1});
  const auto error = [](const TlsFiles& files) { return error_of(ErrorKind::usage, [&] { check_tls_files(files); }); };
  check_tls_files(ours.files);
  CHECK_THAT(error(expired.files), Contains(expired.files.certificate) && Contains("expired"));
  for (const auto file : {&TlsFiles::authority, &TlsFiles::certificate, &TlsFiles::key}) {
    for (const std::string& path : {ours.folder / "missing", ours.folder / "token", foreign.files.*file}) {
      TlsFiles files = ours.files;
      files.*file = path;
      CHECK_THAT(error(files), Contains(path));
    }
  }
}

TEST_CASE("a cluster's secrets name its hosts, are private, and are never overwritten") {
  const ClusterSecrets secrets = make_cluster_secrets({"weir.example", "192.0.2.1"});
  const auto pem = own_openssl(::BIO_new_mem_buf(secrets.certificate.c_str(), -1), ::BIO_free);
  const auto certificate = own_openssl(::PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr), ::X509_free);
  for (const char* name : {"localhost", "weir.example"})
    CHECK(::X509_check_host(certificate.get(), name, 0, 0, nullptr) == 1);
  for (const char* address : {"127.0.0.1", "::1", "192.0.2.1"})
    CHECK(::X509_check_ip_asc(certificate.get(), address, 0) == 1);
  CHECK_THAT(secrets.token, Catch::Matches("[0-9a-f]{64}"));
  for (const char* host : {"", "a:80", "a,DNS:b"}) error_of(ErrorKind::usage, [&] { make_cluster_secrets({host}); });

  const Credentials written;
  CHECK(names_in(local_storage(), written.folder.path()).size() == 4);
  for (const char* name : {"node.key", "token"}) {
    struct stat status {};
    ::stat((written.folder / name).c_str(), &status);
    CHECK((status.st_mode & 0777U) == 0600);
  }
  CHECK_THAT(error_of(ErrorKind::usage, [&] { write_cluster_secrets(written.folder.path(), secrets); }),
             Contains("exists"));
}

}  // namespace
}  // namespace weir::test

#include "weir/transport/network/preamble.hpp"

#include <algorithm>
#include <cerrno>

#include "weir/core/encoding.hpp"
#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

std::string_view magic(Side side) { return side == Side::dialler ? "WEIRDIAL" : "WEIRNODE"; }

}  // namespace

std::string Preamble::bytes() const {
  if (recipient.size() > max_recipient_size) {
    throw Refusal("a recipient's name may have at most " + std::to_string(max_recipient_size) + " bytes");
  }
  ByteWriter out;
  out.write(magic(side));
  out.write_sized(weir_version);
  out.write_fixed<std::uint8_t>(uses_tls ? 1 : 0);
  out.write_sized(recipient);
  std::string padded = out.take();
  padded.resize(preamble_size);
  return padded;
}

void Preamble::send(const Descriptor& socket) const {
  std::string all = bytes();
  const iovec part{all.data(), all.size()};
  if (PlainStream(socket).write({&part, 1}) != all.size()) throw_disconnected(ENOBUFS);
}

void Preamble::check_fits(const Preamble& other) const {
  if (other.weir_version != weir_version) {
    throw Refusal("the other side runs Weir " + other.weir_version + " and this one Weir " + weir_version +
                  "; all nodes need the same version");
  }
  if (other.uses_tls != uses_tls) {
    throw Refusal(std::string(uses_tls ? "this side uses TLS and the other" : "the other side uses TLS and this one") +
                  " does not; give all nodes the same certificates");
  }
}

std::optional<Preamble> PreambleReader::read(const Descriptor& socket) {
  const iovec rest{bytes_.data() + size_, bytes_.size() - size_};
  size_ += PlainStream(socket).read({&rest, 1});
  const std::string_view bytes(bytes_.data(), size_);
  const std::string_view expected = magic(sender_);
  if (!expected.starts_with(bytes.substr(0, expected.size()))) {
    throw Error(ErrorKind::transient, "the other side is not a Weir node's port for nodes");
  }
  if (size_ < preamble_size) return std::nullopt;
  ByteReader in(bytes.substr(expected.size()));
  Preamble preamble{.side = sender_, .weir_version = printable(in.read_sized())};
  preamble.uses_tls = in.read_fixed<std::uint8_t>() != 0;
  preamble.recipient = in.read_sized();
  return preamble;
}

}  // namespace weir

#include "weir/connectors/site_to_site/wire/packets.hpp"

#include <algorithm>

#include <libdeflate.h>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir::site_to_site {
namespace {

constexpr std::size_t most_attributes = 25'000;  // NiFi's limit
constexpr std::string_view chunk_mark = "SYNC";
constexpr std::size_t plain_chunk_bytes = 65'536;
constexpr std::uint64_t best_deflate_ratio = 1'032;

// The memory that is taken besides the bytes themselves. A packet's includes the attributes that a receiver adds.
constexpr std::uint64_t packet_overhead = 448;
constexpr std::uint64_t attribute_overhead = 128;

[[noreturn]] void throw_bad_packet(const std::string& expected) {
  throw Error(ErrorKind::transient, "a packet is malformed: expected " + expected);
}

std::uint64_t checked_length(std::int64_t length, const char* what) {
  if (length < 0) throw_bad_packet(std::string(what) + ", and got " + std::to_string(length));
  return static_cast<std::uint64_t>(length);
}

[[noreturn]] void throw_large_packet(const SizeLimits& limits) {
  throw_permanent("a packet is larger than the limit of " + format_bytes(limits.packet_bytes) +
                  "; send smaller packets, or raise the receiver's limit");
}

/// Reads one packet's fields, and adds them to the CRC in as few pieces as they arrive in.
class PacketFields {
 public:
  PacketFields(Input& in, std::uint32_t& crc) : in_(in), crc_(crc) {}

  template <class Number>
  Number number() {
    std::make_unsigned_t<Number> value = 0;
    for (std::size_t index = 0; index < sizeof value; ++index) {
      if (used_ == window_.size()) advance();
      value = value << 8U | static_cast<std::uint8_t>(window_[used_++]);
    }
    return static_cast<Number>(value);
  }

  std::string bytes(std::uint64_t size) {
    if (size <= window_.size() - used_) return std::string(window_.substr(std::exchange(used_, used_ + size), size));
    std::string out;
    while (out.size() < size) {
      if (used_ == window_.size()) advance();
      const std::string_view piece = window_.substr(used_, size - out.size());
      append_announced(out, piece, size - out.size());
      used_ += piece.size();
    }
    return out;
  }

  /// Takes what was read from the input.
  void settle() {
    if (used_ > 0) crc_ = libdeflate_crc32(crc_, in_.take_some(used_).data(), used_);
    used_ = 0;
  }

 private:
  void advance() {
    settle();
    window_ = in_.peek();
    if (window_.empty()) throw_bad_packet("more of it, but the stream has ended");
  }

  Input& in_;
  std::uint32_t& crc_;
  std::string_view window_;
  std::size_t used_ = 0;
};

}  // namespace

std::size_t encoded_size(const Attributes& attributes, std::string_view content) {
  std::size_t size = sizeof(std::int32_t) + sizeof(std::int64_t) + content.size();
  for (const auto& [key, value] : attributes) size += 2 * sizeof(std::int32_t) + key.size() + value.size();
  return size;
}

void encode_packet(std::string& out, const Attributes& attributes, std::string_view content) {
  if (attributes.size() > most_attributes) {
    throw_permanent("a packet has " + format_count(attributes.size(), "attribute") + ", and site-to-site allows " +
                    format_count(most_attributes));
  }
  out.reserve(out.size() + encoded_size(attributes, content));
  put_i32(out, static_cast<std::int32_t>(attributes.size()));
  for (const auto& [key, value] : attributes) {
    for (const std::string* text : {&key, &value}) {
      if (text->size() > INT32_MAX) throw_permanent("a packet's attribute must be under 2 GiB");
      put_i32(out, static_cast<std::int32_t>(text->size()));
      out += *text;
    }
  }
  put_i64(out, static_cast<std::int64_t>(content.size()));
  out += content;
}

class PacketWriter::Deflater {
 public:
  Deflater() : compressor_(libdeflate_alloc_compressor(1), libdeflate_free_compressor) {
    if (!compressor_) throw std::bad_alloc();
  }

  void write(Output& out, std::string_view packet) {
    while (!packet.empty()) {
      const std::string_view plain = packet.substr(0, plain_chunk_bytes);
      packet.remove_prefix(plain.size());
      const std::size_t bound = libdeflate_zlib_compress_bound(compressor_.get(), plain.size());
      if (deflated_.size() < bound) deflated_.resize(bound);
      const std::size_t size =
          libdeflate_zlib_compress(compressor_.get(), plain.data(), plain.size(), deflated_.data(), deflated_.size());
      std::string header(chunk_mark);
      put_i32(header, static_cast<std::int32_t>(plain.size()));
      put_i32(header, static_cast<std::int32_t>(size));
      out.write(header);
      out.write({deflated_.data(), size});
      out.write({packet.empty() ? "\0" : "\1", 1});
    }
  }

 private:
  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_;
  std::string deflated_;
};

PacketWriter::PacketWriter(Output& out, bool compresses)
    : out_(out), deflater_(compresses ? std::make_unique<Deflater>() : nullptr) {}

PacketWriter::~PacketWriter() = default;

void PacketWriter::write(std::string_view encoded_packet) {
  if (deflater_) {
    crc_ = libdeflate_crc32(crc_, encoded_packet.data(), encoded_packet.size());
    return deflater_->write(out_, encoded_packet);
  }
  // The CRC brings each slice into the processor's cache, from where it is sent.
  constexpr std::size_t slice_bytes = std::size_t{256} << 10U;
  for (std::size_t at = 0; at < encoded_packet.size(); at += slice_bytes) {
    const std::string_view slice = encoded_packet.substr(at, slice_bytes);
    crc_ = libdeflate_crc32(crc_, slice.data(), slice.size());
    out_.write(slice);
  }
}

/// The plain bytes of one packet's chunks.
class PacketReader::Inflater final : public Input {
 public:
  explicit Inflater(const PacketReader& reader)
      : reader_(reader), decompressor_(libdeflate_alloc_decompressor(), libdeflate_free_decompressor) {
    if (!decompressor_) throw std::bad_alloc();
  }

  void begin_packet() { has_more_ = true; }
  void end_packet() {
    if (has_more_ || !is_at_end()) throw_bad_packet("its compressed chunks to end where it does");
  }

 private:
  std::string_view refill() override {
    if (!has_more_) return {};
    Input& in = reader_.in_;
    deflated_.clear();
    in.append_to(deflated_, chunk_mark.size());
    if (deflated_ != chunk_mark) throw_bad_packet("a compressed chunk");
    const std::uint64_t plain_size = checked_length(in.i32(), "a chunk's plain length");
    const std::uint64_t deflated_size = checked_length(in.i32(), "a chunk's compressed length");
    if (plain_size == 0 || plain_size > deflated_size * best_deflate_ratio ||
        deflated_size > 2 * plain_size + plain_chunk_bytes) {
      throw_bad_packet("a chunk's two lengths to fit each other");
    }
    if (plain_size > std::max<std::uint64_t>(reader_.limits_.packet_bytes, plain_chunk_bytes)) {
      throw_large_packet(reader_.limits_);
    }
    claim_buffers(plain_size + deflated_size);

    deflated_.clear();
    in.append_to(deflated_, deflated_size);
    if (plain_.size() < plain_size) plain_.resize(plain_size);
    if (libdeflate_zlib_decompress(decompressor_.get(), deflated_.data(), deflated_.size(), plain_.data(), plain_size,
                                   nullptr) != LIBDEFLATE_SUCCESS) {
      throw_bad_packet("a chunk that inflates to its stated length");
    }
    const std::uint8_t more = in.u8();
    if (more > 1) throw_bad_packet("0 or 1 after a chunk");
    has_more_ = more == 1;
    return {plain_.data(), plain_size};
  }

  void claim_buffers(std::uint64_t size) {
    if (size > claimed_ && reader_.claim_) reader_.claim_(size - std::exchange(claimed_, size));
  }

  const PacketReader& reader_;
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor_;
  std::string deflated_;
  std::string plain_;
  std::uint64_t claimed_ = 0;
  bool has_more_ = false;
};

PacketReader::PacketReader(Input& in, bool is_compressed, const SizeLimits& limits, ClaimMemory claim)
    : in_(in),
      inflater_(is_compressed ? std::make_unique<Inflater>(*this) : nullptr),
      limits_(limits),
      claim_(std::move(claim)) {}

PacketReader::~PacketReader() = default;

Packet PacketReader::read() {
  if (inflater_) inflater_->begin_packet();
  PacketFields fields(inflater_ ? *inflater_ : in_, crc_);
  std::uint64_t room = limits_.packet_bytes;
  const auto bytes_of_length = [&](std::int64_t length) {
    const std::uint64_t size = checked_length(length, "a length");
    if (size > room) throw_large_packet(limits_);
    room -= size;
    count(size);
    return fields.bytes(size);
  };

  const std::uint64_t attributes = checked_length(fields.number<std::int32_t>(), "a count of attributes");
  if (attributes > most_attributes) throw_bad_packet("at most " + format_count(most_attributes, "attribute"));
  count(packet_overhead + attributes * attribute_overhead);
  Packet packet;
  for (std::uint64_t index = 0; index < attributes; ++index) {
    std::string key = bytes_of_length(fields.number<std::int32_t>());
    std::string value = bytes_of_length(fields.number<std::int32_t>());
    packet.attributes.insert_or_assign(packet.attributes.end(), std::move(key), std::move(value));
  }
  packet.content = bytes_of_length(fields.number<std::int64_t>());
  fields.settle();
  if (inflater_) inflater_->end_packet();
  return packet;
}

void PacketReader::count(std::uint64_t bytes) {
  if (bytes > limits_.transaction_bytes - bytes_) {
    throw_permanent("a transaction takes more memory than the limit of " + format_bytes(limits_.transaction_bytes) +
                    "; give the sender a smaller batch size, or raise the receiver's limit");
  }
  bytes_ += bytes;
  if (claim_) claim_(bytes);
}

}  // namespace weir::site_to_site

// Unpacks gzip and zstd streams, which are known by their first bytes.
#define ZLIB_CONST
#include <algorithm>
#include <array>
#include <new>

#include <zlib.h>
#include <zstd.h>

#include "weir/connectors/formats/byte_stream.hpp"
#include "weir/core/error.hpp"

namespace weir {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b";
/// A frame, and the skippable frame that pzstd puts first.
constexpr std::array<std::string_view, 2> zstd_magics{"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"};

/// Members or frames may follow each other.
class Codec {
 public:
  struct Step {
    std::size_t read = 0;
    std::size_t written = 0;
    bool at_frame_end = false;
    const char* error = nullptr;
  };

  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;
  virtual Step unpack(std::string_view input, std::span<char> output) = 0;
};

class Gzip final : public Codec {
 public:
  Gzip() {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  Step unpack(std::string_view input, std::span<char> output) override {
    const auto room = static_cast<uInt>(std::min<std::size_t>(output.size(), 1U << 30U));
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = room;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    Step step{input.size() - stream_.avail_in, room - stream_.avail_out, status == Z_STREAM_END};
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      step.error = stream_.msg != nullptr ? stream_.msg : zError(status);
    }
    return step;
  }

 private:
  z_stream stream_{};
};

class Zstd final : public Codec {
 public:
  Zstd() {
    if (stream_ == nullptr) throw std::bad_alloc();
  }
  ~Zstd() override { ZSTD_freeDStream(stream_); }

  Step unpack(std::string_view input, std::span<char> output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(stream_, &to, &from);
    return {from.pos, to.pos, status == 0, ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr};
  }

 private:
  ZSTD_DStream* stream_ = ZSTD_createDStream();
};

class DecompressedStream final : public ByteStream {
 public:
  DecompressedStream(std::unique_ptr<ByteStream> input, std::string name)
      : input_(std::move(input)), name_(std::move(name)) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    if (!is_known_ && !identify()) return std::nullopt;
    if (codec_) return unpack(buffer);
    if (pending_.empty()) return has_ended_ ? 0 : input_->read(buffer);
    const std::size_t count = pending_.copy(buffer.data(), buffer.size());
    pending_.remove_prefix(count);
    return count;
  }

 private:
  /// Waits for more bytes only while those so far could begin an archive.
  bool identify() {
    const auto may_begin = [this](std::string_view magic) {
      return pending_.size() < magic.size() && magic.starts_with(pending_);
    };
    while (!has_ended_ && (may_begin(gzip_magic) || std::ranges::any_of(zstd_magics, may_begin))) {
      if (!fill(pending_.size())) return false;
    }
    if (pending_.starts_with(gzip_magic)) {
      codec_ = std::make_unique<Gzip>();
    } else if (is_compressed(pending_)) {
      codec_ = std::make_unique<Zstd>();
    }
    return is_known_ = true;
  }

  bool fill(std::size_t kept) {
    const std::optional<std::size_t> count = input_->read(std::span(packed_).subspan(kept));
    if (!count) return false;
    has_ended_ = *count == 0;
    pending_ = {packed_.data(), kept + *count};
    return true;
  }

  std::optional<std::size_t> unpack(std::span<char> buffer) {
    while (true) {
      if (!pending_.empty() || !at_frame_end_) {
        const Codec::Step step = codec_->unpack(pending_, buffer);
        if (step.error != nullptr) throw_permanent(name_ + ": the archive is damaged (" + step.error + "); replace it");
        pending_.remove_prefix(step.read);
        at_frame_end_ = step.at_frame_end;
        if (step.written > 0) return step.written;
        if (!pending_.empty()) continue;
      }
      if (has_ended_ && at_frame_end_) return 0;
      if (has_ended_) throw_permanent(name_ + ": the archive is cut short; replace it with a whole one");
      if (!fill(0)) return std::nullopt;
    }
  }

  std::unique_ptr<ByteStream> input_;
  std::string name_;
  std::unique_ptr<Codec> codec_;
  std::array<char, std::size_t{32} << 10U> packed_;
  std::string_view pending_;  // in packed_
  bool is_known_ = false;
  bool has_ended_ = false;
  bool at_frame_end_ = false;
};

}  // namespace

bool is_compressed(std::string_view start) {
  return start.starts_with(gzip_magic) ||
         std::ranges::any_of(zstd_magics, [&](std::string_view magic) { return start.starts_with(magic); });
}

std::unique_ptr<ByteStream> decompressed(std::unique_ptr<ByteStream> input, std::string name) {
  return std::make_unique<DecompressedStream>(std::move(input), std::move(name));
}

}  // namespace weir

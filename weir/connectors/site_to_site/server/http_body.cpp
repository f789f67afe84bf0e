#include "weir/connectors/site_to_site/server/http_body.hpp"

#include <array>
#include <charconv>

#include "weir/core/error.hpp"

namespace weir::site_to_site::server {
namespace {

constexpr std::size_t longest_chunk_line = 1024;
constexpr int most_trailers = 32;
constexpr int hexadecimal = 16;

[[noreturn]] void throw_bad_chunks() { throw Error(ErrorKind::transient, "the chunks of the body are malformed"); }

}  // namespace

std::string_view RequestBody::refill() {
  if (left_ == 0 && has_chunks_) begin_chunk();
  if (left_ == 0) return {};
  const std::string_view bytes = in_.take_some(left_);
  left_ -= bytes.size();
  return bytes;
}

void RequestBody::begin_chunk() {
  if (std::exchange(is_after_chunk_, true) && !read_line().empty()) throw_bad_chunks();
  const std::string line = read_line();
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), left_, hexadecimal);
  if (error != std::errc{} || (end != line.data() + line.size() && *end != ';')) throw_bad_chunks();
  if (left_ > 0) return;
  for (int trailers = 0; !read_line().empty(); ++trailers) {
    if (trailers == most_trailers) throw_bad_chunks();
  }
  has_chunks_ = false;
}

std::string RequestBody::read_line() {
  std::string line;
  while (!line.ends_with("\r\n")) {
    if (line.size() == longest_chunk_line) throw_bad_chunks();
    line += static_cast<char>(in_.u8());
  }
  line.resize(line.size() - 2);
  return line;
}

void ChunkedBody::finish() {
  flush();
  send({});
}

void ChunkedBody::send(std::string_view bytes) {
  std::array<char, hexadecimal> digits{};
  out_.write({digits.begin(), std::to_chars(digits.begin(), digits.end(), bytes.size(), hexadecimal).ptr});
  out_.write("\r\n");
  out_.write(bytes);
  out_.write("\r\n");
}

}  // namespace weir::site_to_site::server

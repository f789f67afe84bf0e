// The bodies of HTTP messages as streams that the codec can pull from and push to. cpp-httplib can only push a
// request's body, which would take a second thread or a second copy of it.
#pragma once

#include <optional>

#include "weir/connectors/site_to_site/wire/bytes.hpp"

namespace weir::site_to_site::server {

class RequestBody final : public Input {
 public:
  /// Without a length, it is chunked.
  RequestBody(Input& in, std::optional<std::uint64_t> length)
      : in_(in), left_(length.value_or(0)), has_chunks_(!length) {}

  /// Whether the next byte of the connection belongs to another request.
  bool is_finished() const { return left_ == 0 && !has_chunks_; }

 private:
  std::string_view refill() override;
  void begin_chunk();
  std::string read_line();

  Input& in_;
  std::uint64_t left_;  // of the body, or of this chunk
  bool has_chunks_;
  bool is_after_chunk_ = false;
};

class ChunkedBody final : public Output {
 public:
  explicit ChunkedBody(Output& out) : out_(out) {}
  /// Does not flush the connection.
  void finish();

 private:
  void send(std::string_view bytes) override;

  Output& out_;
};

}  // namespace weir::site_to_site::server

// Site-to-site's streams in memory.
#pragma once

#include <vector>

#include "weir/connectors/site_to_site/wire/bytes.hpp"

namespace weir::test {

/// Each piece has memory of its own, so that a sanitizer sees any use of an earlier one.
class PiecewiseInput final : public site_to_site::Input {
 public:
  PiecewiseInput(std::string_view bytes, std::size_t piece_size) : rest_(bytes), piece_size_(piece_size) {}

 private:
  std::string_view refill() override {
    const std::string_view next = rest_.substr(0, piece_size_);
    rest_.remove_prefix(next.size());
    piece_ = std::vector(next.begin(), next.end());
    return {piece_.data(), piece_.size()};
  }

  std::string_view rest_;
  std::size_t piece_size_;
  std::vector<char> piece_;
};

class StringOutput final : public site_to_site::Output {
 public:
  std::string take() {
    flush();
    return std::exchange(sent_, {});
  }

 private:
  void send(std::string_view bytes) override { sent_ += bytes; }

  std::string sent_;
};

}  // namespace weir::test

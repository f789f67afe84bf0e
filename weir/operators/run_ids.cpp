#include "weir/operators/run_ids.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "weir/core/encoding.hpp"

namespace weir {
namespace {

constexpr std::size_t second_digits = 10;
constexpr std::size_t writer_hash_digits = 8;

std::int64_t second_in(std::string_view id) {
  std::int64_t second = 0;
  std::from_chars(id.data(), id.data() + std::min(id.size(), second_digits), second);
  return second;
}

}  // namespace

std::string new_run_id(Environment& environment, std::string_view earlier) {
  const std::int64_t second = std::max(to_millis(environment.now()) / 1000, second_in(earlier) + 1);
  return fmt::format("{:0{}}_{:016x}", second, second_digits, environment.random());
}

std::string writer_id(const std::string& run, const std::string& sink) {
  const auto hash = static_cast<std::uint32_t>(checksum(run + "/" + sink));
  return fmt::format("{:0{}}_{:0{}x}", second_in(run), second_digits, hash, writer_hash_digits);
}

bool is_writer_id(std::string_view text) {
  return text.size() == second_digits + 1 + writer_hash_digits &&
         text.find_first_not_of("0123456789") == second_digits && text[second_digits] == '_' &&
         text.find_first_not_of("0123456789abcdef", second_digits + 1) == std::string_view::npos;
}

}  // namespace weir

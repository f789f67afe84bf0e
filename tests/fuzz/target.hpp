// What is fuzzed: families of parsers, each with the inputs to start from.
#pragma once

#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weir::fuzz {

struct Target {
  const char* name;
  /// Returns whether a parser took the bytes. It throws only if one misbehaves.
  bool (*feed)(std::string_view bytes);
  /// Seeds that Weir's own writers make, so that they follow its formats.
  std::vector<std::string> (*make_seeds)() = [] { return std::vector<std::string>(); };

  /// Those, and the lines of NAME.seeds, in which \xHH stands for a byte and a line that starts with # is a comment.
  std::vector<std::string> seeds() const {
    std::vector<std::string> all = make_seeds();
    std::ifstream file(std::string(WEIR_TESTS "/fuzz/") + name + ".seeds");
    for (std::string line; std::getline(file, line);) {
      if (line.starts_with('#')) continue;
      for (std::size_t at = line.find("\\x"); at != line.npos; at = line.find("\\x", at + 1)) {
        line.replace(at, 4, 1, static_cast<char>(std::stoi(line.substr(at + 2, 2), nullptr, 16)));
      }
      all.push_back(line);
    }
    return all;
  }
};

extern const Target checkpoint_target, csv_target, json_target, node_target, site_to_site_target, sql_target;

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

/// Takes the first byte off, as a number below `count`.
inline std::size_t take_choice(std::string_view& bytes, std::size_t count) {
  if (bytes.empty()) return 0;
  const auto byte = static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(1);
  return byte % count;
}

}  // namespace weir::fuzz

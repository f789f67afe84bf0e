// Reads the text files that weir_embed() of cmake/Embed.cmake has put into the binary.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace weir {

/// Each file's path and text. In `symbol` both end in NUL, and an empty path ends the list.
inline std::vector<std::pair<std::string_view, std::string_view>> embedded_files(const char* symbol) {
  std::vector<std::pair<std::string_view, std::string_view>> files;
  for (const char* next = symbol; *next != '\0';) {
    const std::string_view path = next;
    const std::string_view text = next + path.size() + 1;
    files.emplace_back(path, text);
    next = text.data() + text.size() + 1;
  }
  return files;
}

}  // namespace weir

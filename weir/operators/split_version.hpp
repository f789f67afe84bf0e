// What a source of files packs into Split::version, so that a file is known again after it has been moved or touched.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace weir {

/// A field is empty if it is not known. The version of any other source is all stamp.
struct SplitVersion {
  std::string stamp;     // size and time of modification
  std::string contents;  // their checksum
  std::string file;      // the file system's identity of the file
  std::string root;      // and that of the folder that the source's path names
  std::string name;      // the path below that folder
  /// A file that may still be being written is listed, so that it does not count as gone, but is not read yet.
  bool is_settled = true;

  std::string text() const {
    return std::string(is_settled ? settled_tag : unsettled_tag) + stamp + '|' + contents + '|' + file + '|' + root +
           '|' + name;
  }

  static SplitVersion parse(std::string_view text) {
    SplitVersion version{.is_settled = !text.starts_with(unsettled_tag)};
    if (version.is_settled && !text.starts_with(settled_tag)) return {.stamp = std::string(text)};
    text.remove_prefix(text.find('|') + 1);
    for (std::string* field : {&version.stamp, &version.contents, &version.file, &version.root}) {
      *field = text.substr(0, text.find('|'));
      text.remove_prefix(std::min(field->size() + 1, text.size()));
    }
    version.name = text;
    return version;
  }

  static constexpr std::string_view settled_tag = "settled file|";
  static constexpr std::string_view unsettled_tag = "unsettled file|";
};

}  // namespace weir

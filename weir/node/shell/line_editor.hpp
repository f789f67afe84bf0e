// Reads lines from the terminal, with editing and a history that outlasts the process.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

struct editline;
struct history;

namespace weir {

class LineEditor {
 public:
  enum class Outcome : std::uint8_t { line, interrupted, end_of_input };

  /// SIGINT needs a handler that sets `was_interrupted`: where editing is off, Ctrl-C arrives as that signal.
  LineEditor(std::string history_path, std::atomic<bool>& was_interrupted);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  /// Appends a line, with its end, to `text`.
  Outcome read(std::string prompt, std::string& text);
  /// An entry that may hold a secret can be recalled in this session only.
  void remember(const std::string& entry);

 private:
  void save(const std::string& entry) const;

  std::string history_path_;
  std::atomic<bool>& was_interrupted_;
  std::string prompt_;
  struct ::history* history_;
  ::editline* editor_;
};

}  // namespace weir

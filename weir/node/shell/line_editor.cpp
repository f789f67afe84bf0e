#include "weir/node/shell/line_editor.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <memory>

#include <fcntl.h>
#include <histedit.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "weir/core/descriptor.hpp"
#include "weir/core/error.hpp"
#include "weir/core/storage.hpp"
#include "weir/sql/syntax/lexer.hpp"
#include "weir/sql/syntax/secrets.hpp"

namespace weir {
namespace {

constexpr int history_entries = 1000;

bool may_hold_secret(const std::string& entry) {
  const std::string text = sql::syntax::upper_case(entry);
  constexpr std::array words{"PASSW", "PWD",       "SECRET", "TOKEN", "CREDENTIAL", "JAAS",     "AUTHORIZATION",
                             "-KEY'", "USER-INFO", ".KEY'",  "_KEY'", "APIKEY",     "ACCESSKEY"};
  const bool has_login = text.find('@', text.find("://")) != std::string::npos;
  return has_login || sql::syntax::hide_secrets(entry).text != entry ||
         std::ranges::any_of(words, [&](const char* word) { return text.find(word) != std::string::npos; });
}

History* load_history(const std::string& path) {
  History* entries = ::history_init();
  HistEvent event;
  ::history(entries, &event, H_SETSIZE, history_entries);
  ::history(entries, &event, H_SETUNIQUE, 1);
  ::history(entries, &event, H_LOAD, path.c_str());
  return entries;
}

LineEditor& owner_of(EditLine* editor) {
  LineEditor* owner = nullptr;
  ::el_get(editor, EL_CLIENTDATA, &owner);
  return *owner;
}

}  // namespace

LineEditor::LineEditor(std::string history_path, std::atomic<bool>& was_interrupted)
    : history_path_(std::move(history_path)),
      was_interrupted_(was_interrupted),
      history_(load_history(history_path_)),
      editor_(::el_init("weir", stdin, stderr, stderr)) {
  const auto prompt = +[](EditLine* editor) { return owner_of(editor).prompt_.data(); };
  const auto interrupt = +[](EditLine* editor, wint_t /*key*/) -> unsigned char {
    owner_of(editor).was_interrupted_ = true;
    return CC_EOF;
  };
  ::el_set(editor_, EL_CLIENTDATA, this);
  ::el_set(editor_, EL_PROMPT, prompt);
  ::el_set(editor_, EL_EDITOR, "emacs");
  ::el_set(editor_, EL_SIGNAL, 1);
  ::el_set(editor_, EL_HIST, ::history, history_);
  ::el_set(editor_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  ::el_set(editor_, EL_BIND, "^I", "ed-insert", nullptr);
  ::el_source(editor_, nullptr);
  // Ctrl-C is read as a key, since libedit misses a signal that arrives while it echoes. It is bound after the user's
  // settings, which may replace the whole key map.
  ::el_set(editor_, EL_SETTY, "-d", "-intr", "intr=", nullptr);
  ::el_wset(editor_, EL_ADDFN, L"weir-interrupt", L"Drop the statement", interrupt);
  ::el_set(editor_, EL_BIND, "^C", "weir-interrupt", nullptr);
  ::el_set(editor_, EL_BIND, "-a", "^C", "weir-interrupt", nullptr);  // vi's command mode
}

LineEditor::~LineEditor() {
  ::el_end(editor_);
  ::history_end(history_);
}

LineEditor::Outcome LineEditor::read(std::string prompt, std::string& text) {
  prompt_ = std::move(prompt);
  ::el_set(editor_, EL_PREP_TERM, 1);  // libedit would show the prompt first, while Ctrl-C is still a signal.
  was_interrupted_ = false;
  int size = 0;
  const char* line = ::el_gets(editor_, &size);
  if (line == nullptr) return was_interrupted_ ? Outcome::interrupted : Outcome::end_of_input;
  text += line;
  return Outcome::line;
}

void LineEditor::remember(const std::string& entry) {
  HistEvent event;
  ::history(history_, &event, H_ENTER, entry.c_str());
  if (may_hold_secret(entry)) return;
  try {
    save(entry);
  } catch (const Error& error) {
    spdlog::info("the history is not saved: {}", error.what());
  }
}

// The file is read again, since it lacks this session's secrets and has the entries of other shells.
void LineEditor::save(const std::string& entry) const {
  local_storage().create_folders(std::filesystem::path(history_path_).parent_path());
  const Descriptor created(::open(history_path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (created.get() < 0) throw_system("write " + history_path_, errno);
  const std::unique_ptr<History, void (*)(History*)> stored(load_history(history_path_), ::history_end);
  HistEvent event;
  ::history(stored.get(), &event, H_ENTER, entry.c_str());
  if (::history(stored.get(), &event, H_SAVE, history_path_.c_str()) < 0) throw_system("write " + history_path_, errno);
}

}  // namespace weir

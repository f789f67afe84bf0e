#include "weir/sql/syntax/cursor.hpp"

#include <algorithm>
#include <utility>

#include "weir/connectors/formats/decoder.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/syntax/parser.hpp"
#include "weir/sql/syntax/secrets.hpp"

namespace weir::sql::syntax {
namespace {

using Kind = Token::Kind;

// Far fewer than Flink reserves: only those that would make a script ambiguous.
const Cursor::Phrases reserved_words{"ALL",      "AND",    "AS",        "BETWEEN", "BY",     "CASE",  "CREATE", "CROSS",
                                     "DISTINCT", "ELSE",   "EXCEPT",    "FALSE",   "FROM",   "GROUP", "HAVING", "IN",
                                     "INNER",    "INSERT", "INTERSECT", "INTO",    "IS",     "JOIN",  "LIKE",   "NOT",
                                     "NULL",     "ON",     "OR",        "ORDER",   "SELECT", "TABLE", "THEN",   "TRUE",
                                     "UNION",    "WHEN",   "WHERE",     "WITH"};
// These are names, but as an alias they need AS.
const Cursor::Phrases clause_words{"DROP",    "END",   "EXECUTE",         "FETCH", "FOR",     "FULL",
                                   "LEFT",    "LIMIT", "MATCH_RECOGNIZE", "MINUS", "NATURAL", "OFFSET",
                                   "OUTER",   "PIVOT", "QUALIFY",         "RIGHT", "SET",     "TABLESAMPLE",
                                   "UNPIVOT", "USING", "VALUES",          "WINDOW"};

constexpr std::size_t free_repeats = std::size_t{1} << 19U;
constexpr std::size_t repeats_per_token = 8;
constexpr std::size_t most_shown_bytes = 60;

std::string_view first_word(std::string_view phrase) { return phrase.substr(0, phrase.find(' ')); }
bool is_word(std::string_view phrase) { return phrase[0] >= 'A' && phrase[0] <= 'Z'; }
std::string spelt(std::string_view phrase) {
  return is_word(phrase) ? std::string(phrase) : "'" + std::string(phrase) + "'";
}

}  // namespace

Cursor::Cursor(std::shared_ptr<const ast::ScriptText> script, std::size_t first, std::size_t end)
    : script_(std::move(script)), tokens_(tokenize(std::string_view(script_->text).substr(0, end), first)) {}

const Token& Cursor::token(std::size_t ahead) const {
  return tokens_.all[std::min(index_ + ahead, tokens_.all.size() - 1)];
}

std::string Cursor::written_since(const ast::Position& start) const {
  return script_->text.substr(start.offset, tokens_.all[index_ - 1].end - start.offset);
}

std::string_view Cursor::take() {
  const std::string_view text = written();
  if (!is_utf8(text)) fail("this is not UTF-8; save the script as UTF-8");
  if (kind() != Kind::end) ++index_;
  tried_.clear();
  follows_bare_alias_ = false;
  return text;
}

/// Returns the count of tokens, or 0.
std::size_t Cursor::match(std::string_view phrase, std::size_t ahead) const {
  if (phrase[0] != initial(ahead)) return 0;
  for (std::size_t count = 1;; ++count) {
    const std::string_view text = written(ahead + count - 1);
    const bool is_last = text.size() >= phrase.size();
    if ((!is_last && phrase[text.size()] != ' ') || !is_keyword(text, phrase.substr(0, text.size()))) return 0;
    if (is_last) return count;
    phrase.remove_prefix(text.size() + 1);
  }
}

bool Cursor::at_any(Phrases phrases, std::size_t ahead) const {
  const char letter = initial(ahead);
  return std::ranges::any_of(phrases,
                             [&](std::string_view phrase) { return phrase[0] == letter && at(phrase, ahead); });
}

bool Cursor::at_query(std::size_t ahead) const {
  std::size_t inside = ahead;
  // The cap keeps the work small; what lies beyond it is refused as too deep.
  while (inside < ahead + max_nesting && initial(inside) == '(') ++inside;
  if (!at_any({"SELECT", "WITH", "TABLE", "VALUES"}, inside) ||
      at_any({"TABLE (", "VALUES ,", "VALUES )", "VALUES ."}, inside))
    return false;
  for (; ahead < inside && token(ahead).partner != 0; ++ahead) {
    const std::size_t after = token(ahead).partner + 1 - index_;
    if (initial(after) != ')')
      return at_any({"UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER", "LIMIT", "OFFSET", "FETCH"}, after);
  }
  return true;
}

bool Cursor::accept(std::string_view phrase) {
  const std::size_t count = match(phrase, 0);
  if (count == 0) tried_.push_back(phrase);
  for (std::size_t taken = 0; taken < count; ++taken) take();
  return count > 0;
}

std::string_view Cursor::accept_any(Phrases phrases) {
  for (const std::string_view phrase : phrases) {
    if (accept(phrase)) return phrase;
  }
  return {};
}

void Cursor::expect(std::string_view phrase) {
  while (!phrase.empty()) {
    const std::string_view word = first_word(phrase);
    if (!accept(word)) fail_expecting(spelt(word));
    phrase.remove_prefix(std::min(word.size() + 1, phrase.size()));
  }
}

std::string_view Cursor::expect_any(Phrases phrases) {
  if (const std::string_view found = accept_any(phrases); !found.empty()) return found;
  std::vector<std::string> choices;
  for (const std::string_view phrase : phrases) choices.push_back(spelt(phrase));
  fail_expecting(join(std::span(choices).first(choices.size() - 1)) + " or " + choices.back());
}

bool Cursor::at_name() const {
  return kind() == Kind::quoted_name || (kind() == Kind::word && !at_any(reserved_words));
}

ast::Name Cursor::name(std::string_view what) {
  if (at_name()) return any_name();
  if (kind() != Kind::word) fail_expecting(what);
  const std::string word(written());
  fail("expected " + std::string(what) + ", but found the keyword " + upper_case(word) + "; as a name it is written `" +
       word + "`");
}

ast::Name Cursor::any_name() {
  const ast::Position start = position();
  if (kind() == Kind::word) return {std::string(take()), start};
  if (kind() != Kind::quoted_name || written() == "``") fail_expecting("a name");
  return {unquote(take()), start};
}

std::optional<ast::Name> Cursor::alias() {
  if (accept("AS")) return name("an alias");
  if (!at_name() || at_any(clause_words)) return std::nullopt;
  ast::Name found = any_name();
  follows_bare_alias_ = true;
  return found;
}

std::vector<Cursor> Cursor::hints() const {
  std::vector<Cursor> found;
  auto hint = std::ranges::lower_bound(tokens_.hints, tokens_.all[index_ - 1].end, {}, &Token::first);
  for (; hint != tokens_.hints.end() && (kind() == Kind::end || hint->first < token(0).first); ++hint) {
    found.emplace_back(script_, hint->first, hint->end);
  }
  return found;
}

std::string Cursor::advice() const {
  if (kind() == Kind::foreign) {
    return written()[0] == '"' ? "; text goes in 'single quotes' and names in `backticks`"
                               : "; replace the curly quote with a straight one: 'text' or `name`";
  }
  if (at("::")) return "; a cast is written CAST(value AS type)";
  std::vector<std::string> keywords;
  for (const std::string_view phrase : tried_) {
    if (!is_word(phrase)) continue;
    const std::string_view word = first_word(phrase);
    if (at(word) && word != phrase) return "; did you mean '" + std::string(phrase) + "'?";
    // A word is near too many of the shortest keywords.
    if (word.size() > 2) keywords.emplace_back(word);
  }
  if (follows_bare_alias_) {
    const std::string alias(tokens_.all[index_ - 1].in(script_->text));
    std::string suggestion = alias.size() > 2 ? did_you_mean(upper_case(alias), keywords) : "";
    if (!suggestion.empty()) return " after '" + alias + "'" + suggestion;
  }
  return kind() == Kind::word && written().size() > 2 && !at_any(reserved_words)
             ? did_you_mean(upper_case(written()), keywords)
             : "";
}

void Cursor::fail_expecting(std::string_view what) const {
  if (kind() == Kind::unclosed)
    fail(written()[0] == '/' ? "this comment is never closed" : "this quote is never closed");
  const std::string text(written());
  const std::string expected = "expected " + std::string(what) + ", but found ";
  if (kind() == Kind::end) fail(expected + "the end of the script");
  if (static_cast<unsigned char>(text[0]) < ' ') fail(expected + "a control character");
  if (text.size() > most_shown_bytes || hide_secrets(script_->text, token(0).first).is_at_secret)
    fail(expected + "something else");
  const bool needs_quotes = kind() == Kind::word || kind() == Kind::symbol;
  fail(expected + (needs_quotes ? "'" + text + "'" : text) + advice());
}

void Cursor::refuse(Phrases phrases, std::string_view remedy) const {
  for (const std::string_view phrase : phrases) {
    if (!at(phrase)) continue;
    fail(std::string(phrase.substr(0, phrase.find(" ("))) + " is not supported" + (remedy.empty() ? "" : "; ") +
         std::string(remedy));
  }
}

Cursor::Level::Level(Cursor& cursor) : cursor_(cursor), outer_deepest_(std::exchange(cursor.deepest_, cursor.depth_)) {
  cursor.sink();
  ++cursor.depth_;
}

Cursor::Level::~Level() {
  --cursor_.depth_;
  cursor_.deepest_ = std::max(cursor_.deepest_, outer_deepest_);
}

void Cursor::sink(std::size_t levels) {
  deepest_ += levels;
  if (deepest_ <= max_nesting) return;
  fail("this is nested more than " + std::to_string(max_nesting) +
       " levels deep, counting each operator or join of a chain; group its parts or move some into a view");
}

void Cursor::repeat(std::size_t weight) {
  repeated_ += weight;
  if (repeated_ <= free_repeats + repeats_per_token * index_) return;
  fail("this is too large once the operands of BETWEEN, CASE and grouping sets are repeated; name them in a subquery");
}

}  // namespace weir::sql::syntax

// LIKE, SIMILAR TO and the functions that take a regular expression.
#include "weir/core/error.hpp"
#include "weir/sql/functions/pattern_cache.hpp"
#include "weir/sql/functions/regex.hpp"

namespace weir::sql {
namespace {

using Int = std::int64_t;

/// The pieces between the % signs. The first and the last are tied to the text's ends, and each of the others takes its
/// earliest place, so nothing is ever tried twice.
class LikePattern {
 public:
  LikePattern(Text pattern, Text escape) {
    for (Text rest = pattern; !rest.empty();) {
      Text character = take_character(rest);
      if (character == escape) {
        character = take_character(rest);
        if (character != "%" && character != "_" && character != escape) {
          throw_permanent("in the LIKE pattern " + excerpt(pattern) +
                          ", only %, _ or the escape character may follow " + excerpt(escape));
        }
      } else if (character == "%") {
        pieces_.emplace_back();
        continue;
      } else if (character == "_") {
        pieces_.back().literals.emplace_back();
        ++pieces_.back().characters;
        continue;
      }
      pieces_.back().literals.back() += character;
      ++pieces_.back().characters;
    }
  }

  bool matches(Text text) const {
    if (!pieces_.front().skip_in(text)) return false;
    if (pieces_.size() == 1) return text.empty();
    Text tail = last_characters(text, pieces_.back().characters);
    text.remove_suffix(tail.size());
    if (!pieces_.back().skip_in(tail)) return false;
    return std::all_of(pieces_.begin() + 1, pieces_.end() - 1, [&](const Piece& piece) { return piece.find_in(text); });
  }

 private:
  struct Piece {
    std::vector<std::string> literals{1};  // with one _ between each two
    Int characters = 0;

    /// Removes itself from the start of `text`, if it is there.
    bool skip_in(Text& text) const {
      Text rest = text;
      for (const std::string& literal : literals) {
        if (&literal != literals.data() && take_character(rest).empty()) return false;
        if (!rest.starts_with(literal)) return false;
        rest.remove_prefix(literal.size());
      }
      text = rest;
      return true;
    }

    /// Removes all of `text` up to the end of its first place there.
    bool find_in(Text& text) const {
      for (std::size_t found = 0; (found = text.find(literals[0])) != Text::npos;) {
        text.remove_prefix(found);
        if (skip_in(text)) return true;
        if (take_character(text).empty()) break;
      }
      return false;
    }
  };

  std::vector<Piece> pieces_{1};
};

/// SIMILAR TO has the wildcards of LIKE and the operators of a regular expression, but for the dot and the anchors.
class SimilarPattern {
 public:
  SimilarPattern(Text pattern, Text escape) : regex_(translate(pattern, escape)) {
    if (!regex_.fault().empty())
      throw_permanent("the pattern " + excerpt(pattern) + " is not valid: " + regex_.fault());
  }

  bool matches(Text text) { return regex_.find(text); }

 private:
  static std::string translate(Text rest, Text escape) {
    constexpr std::pair<Text, Text> named_sets[] = {
        {"[:ALPHA:]", "a-zA-Z"}, {"[:UPPER:]", "A-Z"},      {"[:LOWER:]", "a-z"},      {"[:DIGIT:]", "0-9"},
        {"[:SPACE:]", " "},      {"[:WHITESPACE:]", "\\s"}, {"[:ALNUM:]", "a-zA-Z0-9"}};
    const auto same_letter = [](char one, char other) { return (one | 32) == (other | 32); };
    std::string out = "(?s)\\A(?:";
    bool is_in_class = false;
    while (!rest.empty()) {
      const auto* const set = std::ranges::find_if(named_sets, [&](const auto& named) {
        return std::ranges::equal(named.first, rest.substr(0, named.first.size()), same_letter);
      });
      if (set != std::end(named_sets)) {
        out += is_in_class ? std::string(set->second) : "[" + std::string(set->second) + "]";
        rest.remove_prefix(set->first.size());
        continue;
      }
      const Text character = take_character(rest);
      if (character == escape || Text(is_in_class ? "\\&[" : "\\.^$").find(character) != Text::npos) {
        out.append("\\Q").append(character == escape ? take_character(rest) : character).append("\\E");
      } else if (is_in_class) {
        out += character;
        is_in_class = character != "]";
      } else {
        out += character == "%" ? ".*" : character == "_" ? "." : character;
        is_in_class = character == "[";
      }
    }
    return out + ")\\z";
  }

  Regex regex_;
};

/// The escape character is part of what is compiled, so it comes first in the cache's key, with its size before it.
template <class Pattern>
struct Escaped : Pattern {
  explicit Escaped(Text key)
      : Pattern(key.substr(1 + static_cast<std::size_t>(key[0])), key.substr(1, static_cast<std::size_t>(key[0]))) {}
};

template <class Pattern>
struct Unescaped : Pattern {
  explicit Unescaped(Text pattern) : Pattern(pattern, {}) {}
};

template <class Pattern>
Expr bind_match(Binding& call) {
  if (call.arguments.size() == 2) {
    return bind_test<Text, Text>(call, [cache = PatternCache<Unescaped<Pattern>>()](Text text, Text pattern) mutable {
      return cache[pattern].matches(text);
    });
  }
  return bind_test<Text, Text, Text>(call, [cache = PatternCache<Escaped<Pattern>>(), key = std::string()](
                                               Text text, Text pattern, Text escape) mutable {
    if (count_characters(escape) != 1 || escape.size() > 4)
      throw_permanent("ESCAPE takes one character, not " + excerpt(escape));
    return cache[key.assign(1, static_cast<char>(escape.size())).append(escape).append(pattern)].matches(text);
  });
}

void check_literal_pattern(const Binding& call, std::size_t index) {
  const auto* const pattern = std::get_if<std::string>(call.constant(index));
  if (pattern == nullptr) return;
  if (const Regex regex(*pattern); !regex.fault().empty()) {
    throw_usage("the regular expression " + excerpt(*pattern) + " is not valid: " + regex.fault());
  }
}

/// The arguments are text, a pattern and `More`. A pattern from a row that is not valid gives NULL.
template <class Out, class... More, class Function>
Expr bind_regex(Binding& call, DataType type, Function function) {
  check_literal_pattern(call, 1);
  return bind_strict<Out, Text, Text, More...>(
      call, std::move(type),
      [function, cache = PatternCache<Regex>()](TextArena& arena, Text text, Text pattern, More... more) mutable {
        Regex& regex = cache[pattern];
        return regex.fault().empty() ? std::optional<Out>(function(arena, regex, text, more...)) : std::nullopt;
      });
}

Expr bind_extract(Binding& call) {
  default_argument(call, 2, Int{0});
  return bind_regex<Text, Int>(call, {TypeId::string}, [](TextArena&, Regex& regex, Text text, Int group) {
    return regex.find(text) ? regex.group(group) : std::nullopt;
  });
}

Expr bind_extract_all(Binding& call) {
  default_argument(call, 2, Int{1});
  return bind_regex<Text, Int>(call, DataType::array({TypeId::string}),
                               [](TextArena& arena, Regex& regex, Text text, Int group) -> MaybeText {
                                 if (group < 0 || group > regex.groups()) return std::nullopt;
                                 std::vector<ValueView> found;
                                 std::size_t bytes = 0;
                                 regex.for_each_match(text, [&] {
                                   const MaybeText match = regex.group(group);
                                   check_result_size(bytes += match.value_or("").size());
                                   found.push_back(match ? *match : ValueView{});
                                 });
                                 return pack_views(arena, found);
                               });
}

/// Visits the text before each match and returns that after the last.
Text for_each_gap(Regex& regex, Text text, FunctionRef<void(Text)> visit) {
  if (text.empty()) text = "";
  const char* next = text.data();
  regex.for_each_match(text, [&] {
    const Text match = *regex.group(0);
    visit({next, match.data()});
    next = match.data() + match.size();
  });
  return {next, text.data() + text.size()};
}

Expr bind_pattern_replace(Binding& call) {
  return bind_regex<Text, Text>(
      call, {TypeId::string},
      [out = std::string()](TextArena& arena, Regex& regex, Text text, Text replacement) mutable {
        out.clear();
        const Text rest =
            for_each_gap(regex, text, [&](Text gap) { check_result_size(out.append(gap).append(replacement).size()); });
        return out.empty() ? rest : arena.store(out.append(rest));
      });
}

Expr bind_text_to_map(Binding& call) {
  default_argument(call, 1, std::string(","));
  default_argument(call, 2, std::string("="));
  check_literal_pattern(call, 2);
  const auto split = [cache = PatternCache<Regex>()](TextArena& arena, Regex& between, Text text,
                                                     Text pattern) mutable -> MaybeText {
    Regex& within = cache[pattern];
    if (!within.fault().empty()) return std::nullopt;
    std::vector<Text> pairs;
    pairs.push_back(for_each_gap(between, text, [&](Text gap) { pairs.push_back(gap); }));
    while (!text.empty() && !pairs.empty() && pairs.back().empty()) pairs.pop_back();
    std::vector<ValueView> parts;
    for (const Text pair : pairs) {
      const MaybeText sign = within.find(pair) ? within.group(0) : std::nullopt;
      parts.emplace_back(Text(pair.data(), sign ? sign->data() : pair.end()));
      parts.push_back(sign ? Text(sign->end(), pair.end()) : ValueView());
    }
    return pack_map(arena, parts);
  };
  return bind_regex<Text, Text>(call, DataType::map({TypeId::string}, {TypeId::string}), split);
}

constexpr FunctionEntry pattern_entries[] = {
    {"LIKE", "text LIKE pattern [ESCAPE character]", 2, 3, bind_match<LikePattern>},
    {"SIMILAR TO", "text SIMILAR TO pattern [ESCAPE character]", 2, 3, bind_match<SimilarPattern>},
    {"REGEXP", "REGEXP(text, pattern)", 2, 2,
     [](Binding& call) {
       return bind_regex<Int>(call, {TypeId::boolean},
                              [](TextArena&, Regex& regex, Text text) { return regex.find(text); });
     }},
    {"REGEXP_EXTRACT", "REGEXP_EXTRACT(text, pattern[, group])", 2, 3, bind_extract},
    {"REGEXP_SUBSTR", "REGEXP_SUBSTR(text, pattern)", 2, 2, bind_extract},
    {"REGEXP_EXTRACT_ALL", "REGEXP_EXTRACT_ALL(text, pattern[, group])", 2, 3, bind_extract_all},
    {"REGEXP_REPLACE", "REGEXP_REPLACE(text, pattern, replacement)", 3, 3, bind_pattern_replace},
    {"REGEXP_COUNT", "REGEXP_COUNT(text, pattern)", 2, 2,
     [](Binding& call) {
       return bind_regex<Int>(call, {TypeId::integer}, [](TextArena&, Regex& regex, Text text) {
         Int count = 0;
         regex.for_each_match(text, [&] { ++count; });
         return count;
       });
     }},
    {"REGEXP_INSTR", "REGEXP_INSTR(text, pattern)", 2, 2,
     [](Binding& call) {
       return bind_regex<Int>(call, {TypeId::integer}, [](TextArena&, Regex& regex, Text text) -> Int {
         if (!regex.find(text)) return 0;
         return text.empty() ? 1 : count_characters({text.data(), regex.group(0)->data()}) + 1;
       });
     }},
    {"STR_TO_MAP", "STR_TO_MAP(text[, between_pairs, between_key_and_value])", 1, 3, bind_text_to_map},
};

}  // namespace

std::span<const FunctionEntry> pattern_functions() { return pattern_entries; }

}  // namespace weir::sql

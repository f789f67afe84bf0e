// Finds the passwords in a script, so that whatever shows its text can leave them out.
#pragma once

#include <vector>

#include "weir/sql/syntax/lexer.hpp"

namespace weir::sql::syntax {

/// The values of options that are a password or hold one, as a URL may. The last comes first.
std::vector<Token> find_passwords(std::string_view script);

}  // namespace weir::sql::syntax

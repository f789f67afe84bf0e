// An error quotes its line without the passwords.
#include <catch2/catch.hpp>

#include "weir/core/error.hpp"
#include "weir/sql/syntax/parser.hpp"

namespace weir::sql {
namespace {

using Catch::Contains;

void parse_with_options(const std::string& options) {
  parse_script("job.sql", "CREATE TABLE t (n INT) WITH (\n" + options + ");");
}

}  // namespace

TEST_CASE("an error shows no secret, wherever the script is broken") {
  const std::string options = GENERATE(
      as<std::string>{}, "'password' = 'it''s hunter2' 'a' = 'b'", "'a' 'b', 'pasword'='hunter2'",
      "'password' 'hunter2'", "'password' = hunter2", "'password' = \"hunter2\"", "'password' = 'hunter2",
      "'username' = 'me, 'password' = 'hunter2'", "'s3.secret-key' = 'hunter2' x",
      "'properties.sasl.jaas.config' = 'a.PlainLoginModule required\npassword=\"hunter2\";' x",
      "'url' = 'jdbc:postgresql://h/d?user=me&password=hunter2' x", "'url' = 'jdbc:postgresql://me:hunter2@h/d' x");
  CHECK_THROWS_WITH(parse_with_options(options), Contains("job.sql:") && !Contains("hunter2"));
}

TEST_CASE("the caret stays under its place, and the column is the script's") {
  CHECK_THROWS_WITH(parse_with_options("'password' = 'a' x"),
                    Contains("job.sql:2:18:") && Contains("\n  'password' = '******' x);\n                        ^"));
}

}  // namespace weir::sql

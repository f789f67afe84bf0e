// What the PostgreSQL connector does without a server: URLs, names and literals.
#include <catch2/catch.hpp>

#include "weir/connectors/postgres/catalog.hpp"
#include "weir/connectors/postgres/literals.hpp"
#include "weir/connectors/postgres/piece.hpp"

namespace weir::postgres {
namespace {

using Catch::Contains;
using Texts = std::vector<std::string>;

TEST_CASE("a JDBC URL becomes libpq's parameters") {
  const Server server = Server::parse(
      "jdbc:postgresql://a,b:6432,[::1]/my%20shop?user=x&password=p%26+q&ssl=true&connectTimeout=3&currentSchema=s"
      "&targetServerType=master&reWriteBatchedInserts=true",
      "me");
  CHECK(server.name() == "PostgreSQL at a:5432, b:6432, [::1]:5432");
  CHECK(server.parameters == std::map<std::string, std::string>{{"dbname", "my shop"},
                                                                {"user", "me"},
                                                                {"password", "p& q"},
                                                                {"sslmode", "verify-full"},
                                                                {"target_session_attrs", "primary"}});
  CHECK(server.connect_timeout == Duration{3000});
  CHECK(server.search_path == "s");
  CHECK(Server::parse("jdbc:postgresql:shop").name() == "PostgreSQL at localhost:5432");
  CHECK(Server::parse("jdbc:postgresql:shop?ssl&sslmode=require").parameters.at("sslmode") == "require");
}

TEST_CASE("a URL is refused by name, and without its password") {
  const auto [url, cause] = GENERATE(table<const char*, const char*>({
      {"jdbc:mysql://h/d?password=secret", "the database 'mysql' is not supported"},
      {"postgres://me:secret@h/d", "must look like jdbc:postgresql://"},
      {"jdbc:postgresql://me:secret@h/d", "has no USER:PASSWORD@"},
      {"jdbc:postgresql://me:secret?@h/d", "has no USER:PASSWORD@"},
      {"jdbc:postgresql://h/d;password=secret", "go after '?'"},
      {"jdbc:postgresql://h:1;password=secret", "go after '?'"},
      {"jdbc:postgresql://h/d?password=secret&sslMode=require", "'sslMode' is not supported; did you mean 'sslmode'?"},
      {"jdbc:postgresql://h/d?sslmode=yes", "verify-full"},
      {"jdbc:postgresql://h/d?sslfactory=com.example.Mine", "sslrootcert"},
  }));
  CHECK_THROWS_WITH(Server::parse(url), Contains(cause) && !Contains("secret"));
}

TEST_CASE("a table's name has a schema, quotes and letter case") {
  CHECK(split_table_name("Shop.Orders", true) == Texts{"shop", "orders"});
  CHECK(split_table_name("Shop.Orders", false) == Texts{"Shop", "Orders"});
  CHECK(split_table_name(R"("A.b"."c""D")", true) == Texts{"A.b", "c\"D"});
  for (const char* wrong : {"", "a.", "a.b.c", "\"a"})
    CHECK_THROWS_WITH(split_table_name(wrong, true), Contains("SCHEMA.TABLE"));
  CHECK_THROWS_WITH(split_table_name("(SELECT 1) t", true), Contains("make a view"));
}

TEST_CASE("an array's elements come back as they were") {
  const Texts elements{"", "NULL", "a,b", "{\"}\\", " "};
  std::string text;
  ArrayWriter array(text);
  for (const std::string& element : elements) array.add(false, [&] { return text += element, true; });
  array.add(false, [] { return false; });
  array.finish();
  Texts read;
  CHECK(read_array("[0:5]=" + text, false, [&](std::string_view element) {
    read.emplace_back(element.data() == nullptr ? "none" : element);
    return true;
  }));
  CHECK(read == Texts{"", "NULL", "a,b", "{\"}\\", " ", "none"});
  CHECK_FALSE(read_array("{{1}}", false, [](std::string_view /*element*/) { return true; }));
}

TEST_CASE("an interval is months or milliseconds") {
  CHECK(parse_interval("P-1Y-2M", true) == -14);
  CHECK(parse_interval("P1DT-2H3M4.005999S", false) == 86'400'000 - 7'200'000 + 184'005);
  CHECK(parse_interval("PT0S", true) == 0);
  CHECK_FALSE(parse_interval("P1M1D", false));
  CHECK_FALSE(parse_interval("infinity", false));
}

TEST_CASE("a piece has the bytes of version 1") {
  using namespace std::string_literals;
  const std::string bytes = "\1\x08\2\1k\1v\1\1k"s + "\7\0\0\0\0\0\0\0"s + "\2"s + "1\n2\tx\n";
  CHECK(Piece{{{"k", "v"}, {"k"}}, Timestamp(Duration{7}), "1\n", "2\tx\n"}.bytes() == bytes);
  CHECK(Piece::parse(bytes).rows == "2\tx\n");
  CHECK_THROWS_WITH(Piece::parse("\2"), Contains("newer version"));
}

}  // namespace
}  // namespace weir::postgres

// From a URL and Hadoop's configuration to the NameNodes' web servers. Nothing is dialled.
#include "weir/connectors/hdfs/name_nodes.hpp"

#include <catch2/catch.hpp>

#include "../core/fixtures.hpp"
#include "weir/core/storage.hpp"

namespace weir::test {
namespace {

using Catch::Contains;
using Properties = std::map<std::string, std::string>;
using Urls = std::vector<std::string>;

std::string as_xml(const Properties& properties, const std::string& more = {}) {
  std::string xml = "<?xml version=\"1.0\"?><configuration>" + more;
  for (const auto& [name, value] : properties) {
    xml += "<property><name>" + name + "</name><value>\n " + value + " </value></property>";
  }
  return xml + "</configuration>";
}

hdfs::HadoopConfiguration loaded(const std::string& site, const std::string& other = as_xml({})) {
  const TemporaryFolder folder;
  local_storage().publish(folder.path(), "site.xml", site);
  local_storage().publish(folder.path(), "other.xml", other);
  hdfs::HadoopConfiguration hadoop;
  hadoop.load(folder.path() + "/site.xml");
  hadoop.load(folder.path() + "/missing.xml");
  return hadoop;
}

Urls name_nodes(std::string_view root, const Properties& properties = {}, const std::string& option = {}) {
  return hdfs::find_name_nodes(root, option, loaded(as_xml(properties)));
}

TEST_CASE("without a configuration, a NameNode has the usual port") {
  CHECK(name_nodes("hdfs://one:8020") == Urls{"http://one:9870"});
  CHECK(name_nodes("hdfs://[::1]") == Urls{"http://[::1]:9870"});
  CHECK(name_nodes("webhdfs://one:14000") == Urls{"http://one:14000"});
  CHECK(name_nodes("swebhdfs://one") == Urls{"https://one:9871"});
  CHECK_THROWS_WITH(name_nodes("hdfs://"), Contains("HADOOP_CONF_DIR"));
  CHECK_THROWS_WITH(name_nodes("hdfs://", {{"fs.defaultFS", "viewfs://all"}}), Contains("names no NameNode"));
}

TEST_CASE("the option decides for hdfs:// alone") {
  CHECK(name_nodes("hdfs://", {}, "one:1, https://two") == Urls{"http://one:1", "https://two:9871"});
  CHECK(name_nodes("webhdfs://three", {}, "one:1") == Urls{"http://three:9870"});
  CHECK_THROWS_WITH(name_nodes("hdfs://", {}, "ftp://one"), Contains("hdfs.http-address"));
}

TEST_CASE("a configuration applies to its own cluster") {
  Properties single{{"fs.defaultFS", "hdfs://one:9000/"}, {"dfs.namenode.http-address", "0.0.0.0:50070"}};
  for (const char* root : {"hdfs://", "hdfs://one", "hdfs://one:9000"}) {
    CHECK(name_nodes(root, single) == Urls{"http://one:50070"});
  }
  CHECK(name_nodes("hdfs://other:9000", single) == Urls{"http://other:9870"});
  single["dfs.http.policy"] = "HTTPS_ONLY";
  CHECK(name_nodes("hdfs://", single) == Urls{"https://one:9871"});
}

TEST_CASE("a name service has all of its NameNodes") {
  Properties services{{"fs.defaultFS", "hdfs://pair"},
                      {"dfs.ha.namenodes.pair", "a, b"},
                      {"dfs.namenode.rpc-address.pair.a", "one:8020"},
                      {"dfs.namenode.http-address.pair.a", "web:1"},
                      {"dfs.namenode.rpc-address.pair.b", "two:8020"},
                      {"dfs.namenode.rpc-address.lone", "three:8020"}};
  for (const char* root : {"hdfs://", "hdfs://pair", "webhdfs://pair"}) {
    CHECK(name_nodes(root, services) == Urls{"http://web:1", "http://two:9870"});
  }
  CHECK(name_nodes("hdfs://one:8020", services) == Urls{"http://web:1"});
  CHECK(name_nodes("hdfs://lone", services) == Urls{"http://three:9870"});
  services.erase("dfs.namenode.rpc-address.pair.b");
  CHECK_THROWS_WITH(name_nodes("hdfs://", services), Contains("lacks dfs.namenode.http-address.pair.b"));
}

TEST_CASE("properties refer to others, and files include others") {
  const std::string include = "<xi:include href=\"other.xml\"/>";
  const auto hadoop = loaded(as_xml({{"address", "${host}:${port}"}, {"port", "2"}, {"loop", "${loop}"}}, include),
                             as_xml({{"host", "one"}, {"port", "1"}}));
  CHECK(hadoop.get("address") == "one:2");
  CHECK_THROWS_WITH(hadoop.get("loop"), Contains("without end"));
  CHECK_THROWS_WITH(loaded(as_xml({}, include), as_xml({}, include)), Contains("files deep"));
  CHECK_THROWS_WITH(loaded("<configuration><property>"), Contains("site.xml"));
}

}  // namespace
}  // namespace weir::test

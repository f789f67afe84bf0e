// Finds the web servers of the NameNodes that a URL means.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weir/connectors/hdfs/hadoop_configuration.hpp"

namespace weir::hdfs {

/// For `root`, such as hdfs://host:8020, hdfs://service or hdfs://, gives URLs such as http://host:9870.
/// `http_addresses` is the option hdfs.http-address. Throws a usage error if nothing says where they are.
std::vector<std::string> find_name_nodes(std::string_view root, const std::string& http_addresses,
                                         const HadoopConfiguration& hadoop);

}  // namespace weir::hdfs

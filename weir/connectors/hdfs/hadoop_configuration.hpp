// The settings in Hadoop's XML files, such as core-site.xml.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weir::hdfs {

class HadoopConfiguration {
 public:
  /// HADOOP_CONF_DIR, or else etc/hadoop in HADOOP_HOME, or else nothing.
  static std::string usual_folder();

  /// Adds a file's properties over the earlier ones, and those of the files that it includes. A missing file has
  /// none, and one that is malformed is a usage error.
  void load(const std::string& file) { load(file, 0); }

  /// With each ${other.property} and ${env.VARIABLE} replaced. Empty if it is not set.
  std::string get(const std::string& name) const;
  /// By the rest of their names.
  std::map<std::string, std::string> starting_with(std::string_view prefix) const;

 private:
  void load(const std::string& file, int depth);

  std::map<std::string, std::string> properties_;
};

}  // namespace weir::hdfs

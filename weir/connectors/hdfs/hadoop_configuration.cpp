#include "weir/connectors/hdfs/hadoop_configuration.hpp"

#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>
#include <pugixml.hpp>

#include "weir/core/error.hpp"

namespace weir::hdfs {

std::string HadoopConfiguration::usual_folder() {
  if (const char* folder = std::getenv("HADOOP_CONF_DIR")) return folder;
  if (const char* home = std::getenv("HADOOP_HOME")) return std::string(home) + "/etc/hadoop";
  return {};
}

void HadoopConfiguration::load(const std::string& file, int depth) {
  constexpr int deepest = 4;
  if (depth > deepest) throw_usage(fmt::format("{} is included more than {} files deep", file, deepest));
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_file(file.c_str(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (parsed.status == pugi::status_file_not_found && !std::filesystem::exists(file)) return;
  if (!parsed) throw_usage(fmt::format("cannot read {}: {} at byte {}", file, parsed.description(), parsed.offset));

  for (const pugi::xml_node entry : document.child("configuration")) {
    const std::string_view kind = entry.name();
    if (kind == "property") {
      properties_[entry.child_value("name")] = entry.child_value("value");
    } else if (kind.ends_with(":include")) {
      load(std::filesystem::path(file).parent_path() / entry.attribute("href").value(), depth + 1);
    }
  }
}

std::string HadoopConfiguration::get(const std::string& name) const {
  constexpr int most_replacements = 20;  // as in Hadoop
  const auto raw = [&](const std::string& key) -> const char* {
    if (key.starts_with("env.")) return std::getenv(key.substr(key.find('.') + 1).c_str());
    const auto found = properties_.find(key);
    return found == properties_.end() ? nullptr : found->second.c_str();
  };
  std::string value = raw(name) == nullptr ? "" : raw(name);
  for (int replaced = 0; replaced < most_replacements; ++replaced) {
    const std::size_t start = value.rfind("${");
    const std::size_t end = value.find('}', start);
    if (end == std::string::npos) return value;
    const char* const replacement = raw(value.substr(start + 2, end - start - 2));
    if (replacement == nullptr) return value;
    value.replace(start, end + 1 - start, replacement);
  }
  throw_usage("Hadoop's property " + name + " refers to others without end");
}

std::map<std::string, std::string> HadoopConfiguration::starting_with(std::string_view prefix) const {
  std::map<std::string, std::string> found;
  for (const auto& [name, value] : properties_) {
    if (name.starts_with(prefix)) found[name.substr(prefix.size())] = get(name);
  }
  return found;
}

}  // namespace weir::hdfs

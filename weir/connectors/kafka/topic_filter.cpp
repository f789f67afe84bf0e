#include "weir/connectors/kafka/topic_filter.hpp"

#include <algorithm>
#include <regex>

#include "weir/core/error.hpp"

namespace weir::kafka {

TopicFilter topic_filter(const KafkaSourceOptions& options) {
  if (options.topic_pattern.empty())
    return [topics = options.topics](const std::string& topic) { return std::ranges::count(topics, topic) > 0; };
  try {
    return [pattern = std::regex(options.topic_pattern)](const std::string& topic) {
      const bool is_internal =
          topic == "__consumer_offsets" || topic == "__transaction_state" || topic == "__share_group_state";
      return !is_internal && std::regex_match(topic, pattern);
    };
  } catch (const std::regex_error& error) {
    throw_usage("the topic pattern '" + options.topic_pattern + "' is not a regular expression: " + error.what());
  }
}

}  // namespace weir::kafka

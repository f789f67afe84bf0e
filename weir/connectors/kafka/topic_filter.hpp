// Tells which topics a source reads.
#pragma once

#include <functional>
#include <string>

#include "weir/connectors/kafka/source_options.hpp"

namespace weir::kafka {

using TopicFilter = std::function<bool(const std::string& topic)>;

/// A pattern never matches the broker's own topics. Throws a usage error if it is no regular expression.
TopicFilter topic_filter(const KafkaSourceOptions& options);

}  // namespace weir::kafka

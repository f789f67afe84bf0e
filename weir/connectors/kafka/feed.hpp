// The thread that looks after a subtask's consumer: it finds partitions, watches a broker that is down, and hears
// how the commits to the group have gone.
#pragma once

#include <memory>

#include "weir/connectors/kafka/consumer.hpp"

namespace weir::kafka {

/// The options, the consumer and the context outlive it.
std::unique_ptr<PartitionFeed> make_feed(const KafkaSourceOptions& options, const FeedStart& start, Consumer& consumer,
                                         const ReaderContext& context);

}  // namespace weir::kafka

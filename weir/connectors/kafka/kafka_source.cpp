#include "weir/connectors/kafka/kafka_source.hpp"

#include "weir/connectors/kafka/feed.hpp"
#include "weir/connectors/kafka/partition_reader.hpp"
#include "weir/core/text.hpp"

namespace weir::kafka {
namespace {

class KafkaSource final : public Source {
 public:
  KafkaSource(KafkaSourceOptions options, Decoding decoding)
      : options_(std::move(options)), decoding_(std::move(decoding)) {}

  SourceTraits traits() const override {
    return {.name = "kafka " + join(options_.topics) + options_.topic_pattern,
            .bounded = options_.end.has_value(),
            .live = true,
            .blocking = true,  // The client reads files when it is made, and joins its threads at the end.
            .partitioned = true,
            .goes_on_from_last_run = options_.start.kind == KafkaOffsets::Kind::committed &&
                                     options_.property("commit.offsets.on.checkpoint") != "false",
            .idle_timeout = options_.idle_timeout};
  }

  std::vector<Split> list_splits(const ListingContext& /*context*/) const override { return {}; }

  std::unique_ptr<PartitionFeed> open_feed(const FeedStart& start, const ReaderContext& context) const override {
    const auto subscription = std::make_shared<Subscription>(options_, decoding_, context);
    context.shared = subscription;
    return make_feed(options_, start, subscription->consumer, context);
  }

  std::unique_ptr<SplitReader> open(const Split& split, const std::string& position,
                                    const ReaderContext& context) const override {
    return std::make_unique<PartitionReader>(PartitionSplit::parse(split), PartitionPosition::parse(position),
                                             *static_cast<Subscription*>(context.shared.get()), context);
  }

 private:
  KafkaSourceOptions options_;
  Decoding decoding_;
};

}  // namespace

std::shared_ptr<const Source> make_source(KafkaSourceOptions options, Decoding decoding) {
  options.check();
  return std::make_shared<KafkaSource>(std::move(options), std::move(decoding));
}

}  // namespace weir::kafka

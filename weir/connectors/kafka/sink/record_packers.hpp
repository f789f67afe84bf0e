// How the records of a C++ job become messages.
#pragma once

#include <functional>

#include "weir/connectors/formats/decoder_options.hpp"
#include "weir/connectors/kafka/sink/sink_options.hpp"

namespace weir::kafka {

/// Empty for messages without a key.
struct KeyMaker {
  const Type* record = nullptr;
  const Type* key = nullptr;
  std::function<void(const Column& records, Column& keys)> append;
};

/// A key that is a string stays as it is, and any other becomes JSON.
PackerFactory packing_records(InputFormat format, KeyMaker keys);
/// Of KafkaMessage. Their topics and partitions count only if they are `addressed`.
PackerFactory packing_messages(bool addressed);

}  // namespace weir::kafka

// Sources and sinks for Apache Kafka. docs/kafka.md describes them.
#pragma once

#include "weir/connectors/kafka/message.hpp"
#include "weir/connectors/kafka/properties.hpp"
#include "weir/connectors/kafka/sink/kafka_sink.hpp"
#include "weir/connectors/kafka/source_builder.hpp"

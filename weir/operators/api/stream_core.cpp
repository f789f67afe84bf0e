#include "weir/operators/api/stream_core.hpp"

#include <algorithm>

#include "weir/core/text.hpp"
#include "weir/operators/plan.hpp"
#include "weir/operators/source_operator.hpp"

namespace weir::detail {

StreamCore::StreamCore(const StreamCore& other) = default;
StreamCore::StreamCore(StreamCore&& other) noexcept = default;
StreamCore::~StreamCore() = default;

StreamCore& StreamCore::operator=(const StreamCore& other) = default;

StreamCore::StreamCore(Graph& graph, std::size_t node, std::size_t port)
    : graph_(&graph),
      taps_{{.from = node, .port = port}},
      type_(graph.nodes[node].ports[port].type),
      shown_(type_),
      timed_(graph.nodes[node].ports[port].timed) {}

StreamCore StreamCore::read(Graph& graph, std::shared_ptr<const Source> source, const Type& type) {
  const SourceTraits traits = source->traits();
  Node node{.name = traits.name, .make = make_source_operator, .blocking = traits.blocking};
  node.ports = {{.type = &type, .timed = traits.has_timestamps}};
  node.source = std::move(source);
  graph.nodes.push_back(std::move(node));
  return {graph, graph.nodes.size() - 1, 0};
}

StreamCore StreamCore::add(Node node, const Type& type, bool timed, const StreamCore* second) const {
  node.inputs = taps_;
  node.input_types.insert(node.input_types.begin(), type_);
  if (second != nullptr) {
    node.input_types.push_back(second->type_);
    for (Edge edge : second->taps_) {
      edge.input = 1;
      node.inputs.push_back(std::move(edge));
    }
  }
  node.ports.insert(node.ports.begin(), {.type = &type, .timed = timed});
  graph_->nodes.push_back(std::move(node));
  StreamCore result(*graph_, graph_->nodes.size() - 1, 0);
  if (&type == type_) result.shown_ = shown_;
  return result;
}

Node& StreamCore::node(const char* what) const {
  if (taps_.size() != 1) throw_usage(std::string(what) + " applies to one operator, not to a union");
  return graph_->nodes[taps_[0].from];
}

void StreamCore::set_name(std::string name) const {
  Node& named = node("name()");
  named.name = std::move(name);
  named.named = true;
}

void StreamCore::set_parallelism(std::uint32_t parallelism) const {
  if (parallelism < 1 || parallelism > max_parallelism) {
    throw_usage("parallelism() takes 1 to " + std::to_string(max_parallelism) + ", not " + std::to_string(parallelism));
  }
  node("parallelism()").parallelism = parallelism;
}

StreamCore StreamCore::united(const StreamCore& other) const {
  if (timed_ != other.timed_) {
    throw_usage(
        "only one side of a union has timestamps; add .event_time(...) to the other, or .processing_time() to this");
  }
  StreamCore both = *this;
  both.taps_.insert(both.taps_.end(), other.taps_.begin(), other.taps_.end());
  return both;
}

StreamCore StreamCore::partitioned(Partitioning partitioning, Partitioner partitioner) const {
  StreamCore result = *this;
  for (Edge& tap : result.taps_) {
    tap.partitioning = partitioning;
    tap.partitioner = partitioner;
  }
  return result;
}

StreamCore StreamCore::keyed(const Type& key_type, std::vector<std::string> key_names,
                             BatchFunction extract_keys) const {
  if (key_type.unordered) throw_usage("a key cannot hold an unordered container; use std::map or std::set");
  StreamCore result = partitioned(Partitioning::hash);
  for (Edge& tap : result.taps_) tap.extract_keys = extract_keys;
  result.key_type_ = &key_type;
  result.key_names_ = std::move(key_names);
  std::ranges::replace(result.key_names_, std::string(), std::string("key"));
  return result;
}

StreamCore StreamCore::without_key() const {
  StreamCore result = *this;
  result.key_type_ = nullptr;
  result.key_names_.clear();
  return result;
}

StreamCore StreamCore::keyed_as_whole() const {
  return keyed(type_of<Unit>(), {}, [](Batch& batch) {
    batch.keys.clear();
    for (std::size_t row = 0; row < batch.size(); ++row) batch.keys.add({});
  });
}

StreamCore StreamCore::side_output(const std::string& name, const Type& type) const {
  const Node& producer = node("side_output()");
  if (!producer.has_side_outputs) {
    throw_usage("'" + producer.name + "' has no side outputs; call side_output() on the result of process(...) itself");
  }
  if (name.empty() || name == late_port) throw_usage("a side output cannot be named '" + name + "'");
  return named_port(name, type);
}

StreamCore StreamCore::named_port(const std::string& name, const Type& type) const {
  Node& producer = node("");
  const std::size_t port = producer.find_port(name);
  if (port == producer.ports.size()) producer.ports.push_back({name, &type, producer.ports[0].timed});
  if (producer.ports[port].type->name != type.name) throw_usage("the side output '" + name + "' is read as two types");
  return {*graph_, taps_[0].from, port};
}

StreamCore StreamCore::late_records(std::size_t input) const {
  const Node& producer = node("late_records()");
  const std::size_t port = producer.find_port(late_port) + input;
  if (port >= producer.ports.size()) throw_usage("'" + producer.name + "' has no right input; use late_records()");
  return {*graph_, taps_[0].from, port};
}

StreamCore StreamCore::bad_records() const {
  node("bad_records()").bad_records = BadRecords::route;
  StreamCore result = named_port(bad_records_port, type_of<BadRecord>());
  result.timed_ = node("").ports[result.taps_[0].port].timed = false;
  return result;
}

StreamCore StreamCore::transform(const char* name, const Type* type, BatchFunction function) const {
  Node node{.name = name, .make = transform_operator(std::move(function))};
  node.is_transform = true;
  return add(std::move(node), type != nullptr ? *type : *type_, timed_);
}

StreamCore StreamCore::event_time(BatchFunction stamp, Duration out_of_order, EventTimeOptions options) const {
  // Each part of a union gets its own watermark, or the part that happens to be ahead would make the others late.
  std::optional<StreamCore> result;
  for (const Edge& tap : taps_) {
    StreamCore part = *this;
    part.taps_ = {tap};
    Node node{.name = "event time", .make = event_time_operator(stamp, out_of_order, options)};
    node.assigns_time = node.stamps_event_time = true;
    const StreamCore stamped = part.add(std::move(node), *type_, true);
    result = result ? result->united(stamped) : stamped;
  }
  return *result;
}

StreamCore StreamCore::ingestion_time() const {
  Node node{.name = "ingestion time", .make = ingestion_time_operator()};
  node.assigns_time = true;
  return add(std::move(node), *type_, true);
}

StreamCore StreamCore::processing_time() const {
  if (!timed_) return *this;
  Node node{.name = "processing time", .make = processing_time_operator()};
  node.assigns_time = true;
  return add(std::move(node), *type_, false);
}

Node StreamCore::stateful_node(const std::string& kind, const std::string& meaning) const {
  Node node{.name = kind + " on " + type_->name, .stateful = true, .key_type = key_type_, .order = Order::arrival};
  std::vector<std::string> parts;
  if (key_type_ != nullptr && key_names_.empty()) node.parallelism_limit = 1;
  if (!key_names_.empty()) parts.push_back("by " + join(key_names_));
  if (!meaning.empty()) parts.push_back(meaning);
  node.meaning = join(parts, "; ");
  return node;
}

StreamCore StreamCore::rolling(const char* function, const std::string& field, const Type& state, const Type* type,
                               RollingFunction update) const {
  Node node = stateful_node(function, function + (field.empty() ? "" : " of " + field));
  node.make = rolling_operator(state, std::move(update));
  return add(std::move(node), type != nullptr ? *type : *type_, timed_);
}

StreamCore StreamCore::first(std::int64_t count, const char* name, Order order) const {
  if (count < 0) throw_usage("first() takes a count that is not negative");
  Node node = stateful_node(name, "first " + std::to_string(count));
  node.make = first_records_operator(count);
  node.order = order;
  return add(std::move(node), *type_, timed_);
}

StreamCore StreamCore::distinct_records() const {
  // Equal records differ only in their timestamps, if they have any.
  return first(1, "distinct", timed_ ? Order::arrival : Order::passes_on);
}

StreamCore StreamCore::sorted(SortKeyFunction key, const std::string& key_name, bool descending) const {
  Node node = stateful_node(
      "sort", std::string(descending ? "descending" : "ascending") + (key_name.empty() ? "" : " " + key_name));
  node.make = sort_by_key_operator(std::move(key), descending);
  node.parallelism_limit = 1;
  node.order = Order::irrelevant;
  node.assigns_time = node.reads_origins = node.needs_end = true;
  return partitioned(Partitioning::global).add(std::move(node), *type_, false);
}

StreamCore StreamCore::async(const Type& type, AsyncFunction start, AsyncFunction on_timeout,
                             AsyncOptions options) const {
  Node node{.name = "map_async", .make = async_operator(std::move(start), std::move(on_timeout), options)};
  node.calls_outside = true;
  return add(std::move(node), type, timed_);
}

StreamCore StreamCore::custom(const StreamCore* second, const Type& type, OperatorFactory make,
                              OperatorTraits traits) const {
  Node node = stateful_node({}, {});
  node.name = std::move(traits.name);
  node.make = std::move(make);
  node.order = traits.order;
  node.assigns_time = traits.assigns_time;
  node.has_side_outputs = true;
  node.reads_marks = MarkNeed::all();
  return add(std::move(node), type, traits.assigns_time || timed_ || (second != nullptr && second->timed_), second);
}

StreamCore StreamCore::process(const StreamCore* second, const Type& type, const std::type_info& function,
                               OperatorFactory make) const {
  const std::string name = class_name(function);
  return custom(second, type, std::move(make), {.name = name.empty() ? "process on " + type_->name : name});
}

void StreamCore::add_late_ports(Node& node, const StreamCore* second) const {
  node.ports.push_back({late_port, type_, timed_});
  if (second != nullptr) node.ports.push_back({late_port, second->type_, timed_});
}

StreamCore StreamCore::interval_join(const StreamCore& right, const Type& type, const Interval& interval,
                                     OperatorFactory make) const {
  if (!timed_ || !right.timed_) throw_usage("interval_join needs .event_time(...) on both streams");
  Node node = stateful_node("interval join", describe(interval));
  node.make = std::move(make);
  node.reads_marks = MarkNeed::all();
  add_late_ports(node, &right);
  return add(std::move(node), type, true, &right);
}

StreamCore StreamCore::write(std::shared_ptr<const Sink> sink) const {
  return add(sink_node(std::move(sink), *shown_), *shown_, false);
}

}  // namespace weir::detail

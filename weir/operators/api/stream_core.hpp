// The untyped side of the API: it adds nodes to the graph. The typed streams are thin shells over it, which keeps a
// job's compile time short.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weir/operators/async_operator.hpp"
#include "weir/operators/interval_join.hpp"
#include "weir/operators/ordering.hpp"
#include "weir/operators/simple_operators.hpp"
#include "weir/operators/time_assigners.hpp"
#include "weir/operators/windows/general_window.hpp"

namespace weir {

/// What the planner needs to know about an operator of the user's own. The defaults are safe for any.
struct OperatorTraits {
  std::string name = "operator";
  Order order = Order::arrival;
  bool assigns_time = false;  // it gives its output timestamps and watermarks of its own
};

namespace detail {

/// Some outputs of the graph, taken together, and how they will be partitioned.
class StreamCore {
 public:
  StreamCore(const StreamCore& other);
  StreamCore(StreamCore&& other) noexcept;
  StreamCore& operator=(const StreamCore& other);
  ~StreamCore();

  static StreamCore read(Graph& graph, std::shared_ptr<const Source> source, const Type& type);

  /// The operator that produces this stream. `what` is the user's call, for the error if this is a union.
  Node& node(const char* what) const;
  void set_name(std::string name) const;
  void set_parallelism(std::uint32_t parallelism) const;

  StreamCore united(const StreamCore& other) const;
  StreamCore partitioned(Partitioning partitioning, Partitioner partitioner = {}) const;
  StreamCore keyed(const Type& key_type, std::vector<std::string> key_names, BatchFunction extract_keys) const;
  StreamCore without_key() const;
  /// All records under one key.
  StreamCore keyed_as_whole() const;
  StreamCore side_output(const std::string& name, const Type& type) const;
  StreamCore late_records(std::size_t input) const;
  StreamCore bad_records() const;

  /// `type` is null if the records keep theirs.
  StreamCore transform(const char* name, const Type* type, BatchFunction function) const;
  StreamCore event_time(BatchFunction stamp, Duration out_of_order, EventTimeOptions options) const;
  StreamCore ingestion_time() const;
  StreamCore processing_time() const;
  StreamCore rolling(const char* function, const std::string& field, const Type& state, const Type* type,
                     RollingFunction update) const;
  StreamCore first(std::int64_t count, const char* name, Order order) const;
  StreamCore distinct_records() const;
  StreamCore sorted(SortKeyFunction key, const std::string& key_name, bool descending) const;
  StreamCore async(const Type& type, AsyncFunction start, AsyncFunction on_timeout, AsyncOptions options) const;
  StreamCore custom(const StreamCore* second, const Type& type, OperatorFactory make, OperatorTraits traits) const;
  /// `second` is the other input, if any.
  StreamCore process(const StreamCore* second, const Type& type, const std::type_info& function,
                     OperatorFactory make) const;
  StreamCore interval_join(const StreamCore& right, const Type& type, const Interval& interval,
                           OperatorFactory make) const;
  StreamCore write(std::shared_ptr<const Sink> sink) const;

 private:
  friend class WindowBuilder;

  StreamCore(Graph& graph, std::size_t node, std::size_t port);

  /// Adds `node` with this stream as its input 0, and returns its main output.
  StreamCore add(Node node, const Type& type, bool timed, const StreamCore* second = nullptr) const;
  StreamCore named_port(const std::string& name, const Type& type) const;
  Node stateful_node(const std::string& kind, const std::string& meaning) const;
  void add_late_ports(Node& node, const StreamCore* second) const;

  Graph* graph_;
  std::vector<Edge> taps_;
  const Type* type_;
  const Type* shown_;  // the same, with the fields as a sink should show them
  bool timed_;
  const Type* key_type_ = nullptr;
  std::vector<std::string> key_names_;
};

/// Gathers a window's settings, and picks the operator for them.
class WindowBuilder {
 public:
  WindowBuilder(StreamCore input, std::shared_ptr<const WindowAssigner> assigner,
                std::optional<StreamCore> second = {});
  WindowBuilder(const WindowBuilder& other);
  WindowBuilder& operator=(const WindowBuilder&) = delete;
  ~WindowBuilder();

  void set_assigner(std::shared_ptr<const WindowAssigner> assigner);
  void set_trigger(SharedTrigger trigger) { rules_.trigger = std::move(trigger); }
  void set_allowed_lateness(Duration lateness);

  /// `result` is a Windowed type, and `labels` name the parts of its value. `listed` is set if there is an evictor.
  StreamCore aggregate(const Type& result, const std::vector<std::string>& labels, const AggregationSpec& aggregation,
                       ContentsFactory listed) const;
  StreamCore apply(const char* function, const Type& result, ContentsFactory contents, Order order) const;

 private:
  bool is_global() const;
  TimeSource time_source() const;
  Node window_node(const char* kind, const std::string& function) const;
  StreamCore add(Node node, const Type& result) const;
  const Type& shown_type(const Type& result, const std::vector<std::string>& labels) const;

  StreamCore input_;
  std::optional<StreamCore> second_;
  WindowRules rules_;
};

}  // namespace detail
}  // namespace weir

#include "weir/operators/output.hpp"

namespace weir {
namespace {

template <class T>
void pad(std::vector<T>& values, std::size_t size, T value) {
  size == values.size() + 1 ? values.push_back(value) : values.resize(size, value);
}

}  // namespace

Output::Output(OperatorContext& context)
    : context_(context), ports_(context.node().ports), effort_limit_(2 * context.settings().batch_size) {
  for (const Port& port : ports_) batches_.emplace_back(*port.type);
}

void Output::stamp(Timestamp time, std::uint64_t origin) {
  for (std::size_t port = 0; port < batches_.size(); ++port) {
    Batch& batch = batches_[port];
    if (ports_[port].timed) pad(batch.times, batch.size(), time);
    if (context_.subtask().tracks_origins) pad(batch.origins, batch.size(), origin);
  }
}

void Output::stamp(Timestamp time, std::span<const Address> addresses) {
  // A key's hash is the same at any parallelism, so ties between results always break the same way.
  if (context_.subtask().tracks_origins) {
    for (const Address& address : addresses) batches_[0].origins.push_back(address.key.hash());
  }
  stamp(time, 0);
}

void Output::mark(Timestamp watermark) {
  for (std::size_t port = 0; port < batches_.size(); ++port) {
    if (ports_[port].timed) batches_[port].add_mark(watermark);
  }
}

void Output::late(Batch& batch, std::size_t row) {
  const Node& node = context_.node();
  const std::size_t port = node.find_port(late_port) + batch.input;
  Counters& counters = context_.subtask().counters;
  ++(ports_[port].is_saved ? counters.late_saved : counters.late_handled);
  rows(port).append_moved(batch.rows, row, 1);
  stamp(batch.times[row], batch.origins.empty() ? 0 : batch.origins[row]);
}

void Output::defer(Timestamp time, std::uint64_t origin, Producer producer) {
  deferred_.push_back({time, origin, std::move(producer)});
}

void Output::produce_deferred() {
  Deferred& next = deferred_.front();
  const bool has_more = next.producer(rows());
  stamp(next.time, next.origin);
  if (!has_more) deferred_.pop_front();
}

void Output::flush() {
  effort_ = 0;
  for (std::size_t port = 0; port < batches_.size(); ++port) {
    if (!batches_[port].empty()) context_.emit(std::exchange(batches_[port], Batch(*ports_[port].type)), port);
  }
}

}  // namespace weir

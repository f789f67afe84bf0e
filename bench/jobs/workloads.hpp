// What the benchmark workloads share. bench/flink/Streams.java is their counterpart.
#pragma once

#include <weir/weir.hpp>

/// A key and a value.
using Event = std::pair<std::int64_t, std::int64_t>;

inline std::int64_t key_of(std::int64_t index, std::int64_t keys) {
  std::uint64_t hash = static_cast<std::uint64_t>(index) * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32U) * 0xbf58476d1ce4e5b9;
  return static_cast<std::int64_t>((hash >> 32U) * static_cast<std::uint64_t>(keys) >> 32U);
}

/// Adds up one number from each record of a batch.
using Checksum = std::int64_t (*)(const weir::Column& rows);

/// Prints `last_line` when its input ends, or else "results N checksum N", so that runs can be compared. On
/// a cluster, each process prints its own.
weir::AnySink tally(Checksum checksum, std::string last_line = {});

template <class T, auto Value>
weir::AnySink tally(std::string last_line = {}) {
  const Checksum checksum = [](const weir::Column& rows) {
    std::int64_t sum = 0;
    for (const T& row : rows.as<T>()) sum += row.*Value;
    return sum;
  };
  return tally(checksum, std::move(last_line));
}

/// For Events whose value is the instant that they were due, or 0 in the warm-up. It also prints latency percentiles.
weir::AnySink latency_meter(std::size_t samples);

/// A million events for each second of event time, which is rounded down to a `step` of 1 or 2 ms. Each of the two
/// source subtasks covers the whole time span.
weir::Stream<Event> timed_events(weir::Job& job, weir::Duration step);

/// A source that never has anything.
weir::Stream<std::int64_t> silence(weir::Job& job);

/// Bytes that depend on the key and do not compress. `size` is a multiple of 4, and at most 128.
std::string noise(std::int64_t key, std::size_t size);

// Each builds its workload of this name, or returns false.
bool build_state_workload(const std::string& name, weir::Job& job);
bool build_cluster_workload(const std::string& name, weir::Job& job);
bool build_keyed_workload(const std::string& name, weir::Job& job);

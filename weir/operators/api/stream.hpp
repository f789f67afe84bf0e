// A stream of records of type T. Each call adds an operator to the job and returns its output; nothing runs yet.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "weir/operators/api/process_adapter.hpp"
#include "weir/operators/api/stream_core.hpp"
#include "weir/operators/windows/window_grid.hpp"

namespace weir {

template <Record T>
class Stream;
template <Record T, Record K>
class KeyedStream;
template <Record T, Record K, bool Evicts>
class WindowedStream;
template <Record A, Record B, Record K, detail::Inputs Shape>
class ConnectedStreams;
template <Record T>
class BroadcastStream;
template <Record T, class Classify>
class SplitStream;
template <Record T, Record In>
class AsyncStream;

enum class SortOrder : std::uint8_t { ascending, descending };

namespace detail {

class CoreHolder {
 public:
  explicit CoreHolder(StreamCore core) : core_(std::move(core)) {}

  const StreamCore& core() const { return core_; }

 private:
  StreamCore core_;
};

}  // namespace detail

/// The settings of the operator that was added last. They return a `Self`, so its own settings can follow them.
template <class Self, class Base = detail::CoreHolder>
class OperatorHandle : public Base {
 public:
  using Base::Base;
  using Base::core;

  /// Shown in plans and errors. State is stored under it, so a named operator keeps its state through any edit.
  Self name(std::string name) const { return core().set_name(std::move(name)), self(); }
  Self parallelism(std::uint32_t parallelism) const { return core().set_parallelism(parallelism), self(); }
  /// Runs this operator in another actor than the one before it.
  Self start_new_chain() const { return core().node("start_new_chain()").starts_chain = true, self(); }
  /// Its function may block, so its subtasks get threads of their own.
  Self blocking() const { return core().node("blocking()").blocking = true, self(); }

 private:
  const Self& self() const { return static_cast<const Self&>(*this); }
};

class SinkHandle : public OperatorHandle<SinkHandle> {
 public:
  using OperatorHandle::OperatorHandle;
};

template <class S>
concept SinkMaker = requires(const S& sink) {
  { sink.make_sink() } -> std::convertible_to<std::shared_ptr<const Sink>>;
};

template <class A, class T>
concept AssignsWindows =
    std::derived_from<A, WindowAssigner> && (!requires { typename A::Row; } || std::same_as<typename A::Row, T>);

template <class F, class T>
concept StartsCalls = std::invocable<F&, const T&, AsyncResult<detail::Emitted<F, T>>&>;

template <Record T>
class Stream : public OperatorHandle<Stream<T>> {
 public:
  using Row = T;
  using OperatorHandle<Stream>::OperatorHandle;
  using OperatorHandle<Stream>::core;

  /// `U function(T)`.
  template <Maps<T> F, class U = detail::Returned<F, detail::Passed<T, F>>>
  Stream<U> map(F function) const {
    return Stream<U>(core().transform("map", &type_of<U>(), [function](Batch& batch) mutable {
      Column results(type_of<U>());
      results.generate<U>(batch.size(), [&, rows = batch.rows.as<T>().data()](std::size_t row) -> decltype(auto) {
        return std::invoke(function, static_cast<detail::Passed<T, F>>(rows[row]));
      });
      batch.rows = std::move(results);
    }));
  }

  /// `void function(T, Collector<U>&)`. If the collector is `auto&`, write `flat_map<U>(...)`.
  template <class Given = void, class F, Record U = detail::Emitted<F, T, Given>>
    requires EmitsTo<F, T, Collector<U>>
  Stream<U> flat_map(F function) const {
    return Stream<U>(
        core().transform("flat_map", &type_of<U>(), [function, room = std::size_t{0}](Batch& batch) mutable {
          Column results(type_of<U>());
          results.reserve(room);
          Collector<U> collector(results);
          std::vector<std::uint32_t> ends(batch.size());
          for (std::size_t row = 0; row < ends.size(); ++row) {
            function(static_cast<detail::Passed<T, F, Collector<U>&>>(batch.rows.as<T>()[row]), collector);
            ends[row] = static_cast<std::uint32_t>(results.size());
          }
          room = results.size() + results.size() / 8;
          batch.expand(std::move(results), ends);
        }));
  }

  /// Keeps the records for which `bool keep(const T&)` is true.
  template <std::predicate<const T&> F>
  Stream filter(F keep) const {
    return Stream(core().transform("filter", nullptr, [keep](Batch& batch) mutable {
      std::vector<std::uint32_t> kept(batch.size());
      std::size_t count = 0;
      for (std::uint32_t row = 0; row < kept.size(); ++row) {
        kept[count] = row;
        count += std::invoke(keep, std::as_const(batch.rows).as<T>()[row]) ? 1 : 0;
      }
      keep_rows(batch, {kept.data(), count});
    }));
  }

  template <class Given = void, class F, Record U = detail::Processed<F, T, Given>>
    requires ProcessesRecords<F, T, U>
  Stream<U> process(F function) const {
    using Adapter = detail::ProcessAdapter<F, detail::Inputs::one, T, T, Unit, U>;
    return Stream<U>(core().process(nullptr, type_of<U>(), typeid(F), Adapter::factory(std::move(function))));
  }

  /// An operator of the user's own, which emits batches of U.
  template <Record U>
  Stream<U> transform(OperatorFactory make, OperatorTraits traits = {}) const {
    return Stream<U>(core().custom(nullptr, type_of<U>(), std::move(make), std::move(traits)));
  }

  /// Calls an outside service. `call` is either `void(const T&, AsyncResult<U>)`, which starts a request and returns,
  /// or `U(const T&)`, which may block and is called on several threads at once.
  template <class F>
    requires StartsCalls<F, T> || ReturnsRecord<const F, const T&>
  auto map_async(F call, AsyncOptions options = {}) const;

  template <SinkMaker S>
  SinkHandle write(const S& sink) const {
    return SinkHandle(core().write(sink.make_sink()));
  }

  // Combining and dividing streams.

  template <std::derived_from<Stream>... Others>
  Stream union_with(const Others&... others) const {
    detail::StreamCore all = core();
    ((all = all.united(others.core())), ...);
    return Stream(std::move(all));
  }
  template <Record B>
  ConnectedStreams<T, B, Unit, detail::Inputs::two> connect(const Stream<B>& second) const {
    return {core(), second.core()};
  }
  template <Record Rule>
  ConnectedStreams<T, Rule, Unit, detail::Inputs::with_broadcast> connect(const BroadcastStream<Rule>& rules) const {
    return {core(), rules};
  }
  /// `classify` gives each record a label, or a list of labels, to select() by.
  template <std::invocable<const T&> Classify>
  SplitStream<T, Classify> split(Classify classify) const {
    return {*this, std::move(classify)};
  }
  template <Record U>
  Stream<U> side_output(const SideOutput<U>& output) const {
    return Stream<U>(core().side_output(output.name, type_of<U>()));
  }

  // Time.

  /// Takes each record's timestamp from `select`. A record may be up to `out_of_order` older than the newest one of
  /// its split without being late.
  template <std::invocable<const T&> Select>
    requires std::convertible_to<std::invoke_result_t<Select&, const T&>, Timestamp>
  Stream event_time(Select select, Duration out_of_order = {}, EventTimeOptions options = {}) const {
    const auto stamp = [select](Batch& batch) mutable {
      batch.times.resize(batch.size());
      Timestamp* time = batch.times.data();
      for (const T& row : batch.rows.as<T>()) *time++ = std::invoke(select, row);
    };
    return Stream(core().event_time(stamp, out_of_order, options));
  }
  /// Stamps each record with the wall clock as it passes here.
  Stream ingestion_time() const { return Stream(core().ingestion_time()); }
  /// Drops the timestamps, so that windows follow the wall clock.
  Stream processing_time() const { return Stream(core().processing_time()); }

  // Partitioning.

  /// By a member, weir::field<N> or a function; or by several, which make a tuple.
  template <Selects<T>... Select>
    requires(sizeof...(Select) > 0)
  auto key_by(Select... select) const;
  /// By positions in a tuple or pair.
  template <std::size_t... Index>
    requires(sizeof...(Index) > 0)
  auto key_by() const {
    return key_by(field<Index>...);
  }
  Stream forward() const { return Stream(core().partitioned(Partitioning::forward)); }
  /// Each batch goes to the least loaded subtask.
  Stream rebalance() const { return Stream(core().partitioned(Partitioning::rebalance)); }
  /// As rebalance(), among each sender's own share of the subtasks.
  Stream rescale() const { return Stream(core().partitioned(Partitioning::rescale)); }
  /// Everything goes to the first subtask.
  Stream global() const { return Stream(core().partitioned(Partitioning::global)); }
  /// Every subtask gets every record.
  BroadcastStream<T> broadcast() const { return BroadcastStream<T>(core().partitioned(Partitioning::broadcast)); }
  /// `choose(record, parallelism)` returns the subtask.
  template <std::invocable<const T&, std::uint32_t> Choose>
  Stream partition_by(Choose choose) const {
    return Stream(core().partitioned(Partitioning::custom, [choose](const Batch& batch, std::uint32_t count,
                                                                    std::span<std::uint32_t> targets) mutable {
      for (std::size_t row = 0; row < targets.size(); ++row) {
        targets[row] = static_cast<std::uint32_t>(choose(batch.rows.as<T>()[row], count));
      }
    }));
  }

  // Windows over the whole stream, at parallelism 1.

  template <AssignsWindows<T> Assigner>
  auto window_all(Assigner assigner) const {
    return whole().window(std::move(assigner));
  }
  auto count_window_all(std::int64_t size) const { return whole().count_window(size); }
  auto count_window_all(std::int64_t size, std::int64_t slide) const { return whole().count_window(size, slide); }

  // Batch operations. Grouping and sorting emit when the input ends.

  template <Selects<T>... Select>
  auto group_by(Select... select) const {
    return key_by(select...).window(global_window());
  }
  auto group_all() const { return window_all(global_window()); }
  Stream distinct() const {
    return Stream(key_by([](const T& record) -> const T& { return record; }).core().distinct_records());
  }
  /// The first record of each key.
  template <Selects<T>... Select>
    requires(sizeof...(Select) > 0)
  Stream distinct(Select... select) const {
    return Stream(key_by(select...).core().first(1, "distinct", Order::arrival));
  }
  Stream first(std::int64_t count) const { return whole().first(count); }
  /// Records with equal keys stay in the order of the input. To sort by several fields, select a tuple.
  template <Selects<T> Select>
  Stream sort_by(Select select, SortOrder order = SortOrder::ascending) const {
    using K = detail::Returned<Select, const T&>;
    const auto write_key = [select](const void* row, ByteWriter& out) mutable {
      const K& key = K(std::invoke(select, *static_cast<const T*>(row)));
      encode_ordered(type_of<K>(), &key, out);
    };
    const std::string key_name = detail::selected_name<T>(select) + ": " + type_of<K>().name;
    return Stream(core().sorted(write_key, key_name, order == SortOrder::descending));
  }

  WEIR_DETAIL_OTHERWISE(map, "`U function(const T&)` for the stream's T; a struct U needs WEIR_RECORD")
  WEIR_DETAIL_OTHERWISE(flat_map, "`void function(const T&, Collector<U>&)`; with `auto&` there, write flat_map<U>")
  WEIR_DETAIL_OTHERWISE(filter, "`bool keep(const T&)` for the stream's T")
  WEIR_DETAIL_OTHERWISE(
      process, "`void(const T&, Context<U>&)`, or a struct with that as on_record; a struct U needs WEIR_RECORD")
  WEIR_DETAIL_OTHERWISE(event_time, "a member or function that gives a weir::Timestamp; see weir::from_millis")
  WEIR_DETAIL_OTHERWISE(key_by, "members of the stream's T or functions of it; a struct key needs WEIR_RECORD")
  WEIR_DETAIL_OTHERWISE(group_by, "members of the stream's T or functions of it; a struct key needs WEIR_RECORD")
  WEIR_DETAIL_OTHERWISE(sort_by, "one member of the stream's T or function of it; for several, return a tuple")
  WEIR_DETAIL_OTHERWISE(write, "a sink, such as weir::print() or weir::json_files(folder)")

 private:
  KeyedStream<T, Unit> whole() const { return KeyedStream<T, Unit>(core().keyed_as_whole()); }
};

template <Record T>
class BroadcastStream : public OperatorHandle<BroadcastStream<T>, Stream<T>> {
 public:
  using OperatorHandle<BroadcastStream, Stream<T>>::OperatorHandle;

  /// The other input of connect() waits until this stream has ended, or has gone idle for the first time.
  BroadcastStream loaded_first() const {
    detail::StreamCore produced = this->core().partitioned(Partitioning::automatic).processing_time();
    BroadcastStream rules(produced.partitioned(Partitioning::broadcast));
    rules.is_loaded_first_ = true;
    return rules;
  }
  bool is_loaded_first() const { return is_loaded_first_; }

 private:
  bool is_loaded_first_ = false;
};

template <Record T, class Classify>
class SplitStream {
 public:
  SplitStream(Stream<T> stream, Classify classify) : stream_(std::move(stream)), classify_(std::move(classify)) {}

  /// The records that have any of these labels.
  template <class... Labels>
  Stream<T> select(Labels... wanted) const {
    return stream_.filter([classify = classify_, wanted...](const T& record) mutable {
      const auto is_wanted = [&](const auto& label) {
        using Label = detail::Owned<decltype(label)>;
        return ((static_cast<const Label&>(label) == wanted) || ...);
      };
      const auto& labels = std::invoke(classify, record);
      if constexpr (detail::Collection<detail::Owned<decltype(labels)>>) {
        return std::ranges::any_of(labels, is_wanted);
      } else {
        return is_wanted(labels);
      }
    });
  }

 private:
  Stream<T> stream_;
  Classify classify_;
};

/// The output of an operator that can meet late records. Unless the job takes or drops them here, they are saved as
/// JSON beside the checkpoints.
template <Record T, Record In, Record SecondIn = In>
class TimedResults : public OperatorHandle<TimedResults<T, In, SecondIn>, Stream<T>> {
 public:
  using OperatorHandle<TimedResults, Stream<T>>::OperatorHandle;

  Stream<In> late_records() const { return Stream<In>(this->core().late_records(0)); }
  /// Of a join's right input.
  Stream<SecondIn> late_right_records() const { return Stream<SecondIn>(this->core().late_records(1)); }
  /// They are still counted.
  TimedResults drop_late_records() const { return this->core().node("").drops_late = true, *this; }
};

}  // namespace weir

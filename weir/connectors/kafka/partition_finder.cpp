#include "weir/connectors/kafka/partition_finder.hpp"

#include <algorithm>

#include "weir/core/error.hpp"
#include "weir/core/option_values.hpp"

namespace weir::kafka {
namespace {

using PlaceKind = KafkaOffsets::Kind;

Partition partition_at(const PartitionName& name, std::int64_t offset) {
  return {PartitionSplit{name}.split(), PartitionPosition{offset}.text()};
}

}  // namespace

PartitionFinder::PartitionFinder(const KafkaSourceOptions& options, FeedStart start, Consumer& consumer)
    : options_(options), start_(std::move(start)), consumer_(consumer), is_wanted_(topic_filter(options)) {}

std::vector<Partition> PartitionFinder::find_first(const std::stop_token& stop) {
  const Names listed = list(stop);
  const std::set<PartitionName> existing(listed.begin(), listed.end());
  std::vector<Partition> found;
  bool has_ends = false;
  for (Partition& restored : start_.restored) {
    const auto [name, end] = PartitionSplit::parse(restored.split);
    has_ends = has_ends || end != no_offset;
    if (!owns(name) || !is_wanted_(name.topic)) continue;
    if (existing.contains(name)) {
      known_.insert(name);
      found.push_back(std::move(restored));
    } else if (!options_.skips_missing_offsets) {
      throw_permanent(name.text() + " was read in part, and " + consumer_.client().subject() +
                      " no longer has it; take the topic out of the job, or start over with --fresh");
    }
  }
  if (start_.is_first) check_specific_offsets(listed);
  // A scan that has an end reads the partitions that it began with.
  const Names unknown = options_.end && has_ends && !start_.is_first ? Names{} : take_unknown(listed);
  const OffsetMap starts =
      start_.is_first ? find_starts(unknown, stop) : resolve(KafkaOffsets::earliest(), unknown, stop);
  for (const PartitionName& name : unknown) found.push_back(partition_at(name, starts.at(name)));

  const OffsetMap ends = options_.end ? find_ends({known_.begin(), known_.end()}, stop) : OffsetMap{};
  for (Partition& partition : found) {
    PartitionSplit split = PartitionSplit::parse(partition.split);
    if (!options_.end || split.end == no_offset) split.end = options_.end ? ends.at(split.name) : no_offset;
    partition.split = split.split();
  }
  return found;
}

std::vector<Partition> PartitionFinder::find_more(const std::stop_token& stop) {
  std::vector<Partition> found;
  for (const auto& [name, offset] : resolve(KafkaOffsets::earliest(), take_unknown(list(stop)), stop))
    found.push_back(partition_at(name, offset));
  return found;
}

void PartitionFinder::await_leaders(const std::stop_token& stop) {
  list(stop);
  resolve(KafkaOffsets::latest(), {known_.begin(), known_.end()}, stop);
}

PartitionFinder::Names PartitionFinder::list(const std::stop_token& stop) {
  if (options_.topic_pattern.empty()) return consumer_.partitions_of(options_.topics, stop);
  Names all = consumer_.all_partitions(stop);
  std::erase_if(all, [&](const PartitionName& name) { return !is_wanted_(name.topic); });
  return all;
}

PartitionFinder::Names PartitionFinder::take_unknown(const Names& listed) {
  Names unknown;
  for (const PartitionName& name : listed) {
    if (owns(name) && known_.insert(name).second) unknown.push_back(name);
  }
  return unknown;
}

void PartitionFinder::check_specific_offsets(const Names& listed) const {
  for (const KafkaOffsets& place : {options_.start, options_.end.value_or(KafkaOffsets{})}) {
    for (const auto& [number, offset] : place.offsets) {
      if (std::ranges::count(listed, number, &PartitionName::number) > 0) continue;
      throw_permanent("there is an offset for " + PartitionName{options_.topics[0], number}.text() +
                      ", but no such partition");
    }
  }
}

OffsetMap PartitionFinder::resolve(const KafkaOffsets& place, const Names& names, const std::stop_token& stop) {
  OffsetMap offsets;
  switch (place.kind) {
    case PlaceKind::earliest: return consumer_.offsets_at(RD_KAFKA_OFFSET_BEGINNING, names, stop);
    case PlaceKind::latest: return consumer_.offsets_at(RD_KAFKA_OFFSET_END, names, stop);
    case PlaceKind::committed: return consumer_.committed_offsets(names, stop);
    case PlaceKind::timestamp:
      // The end is asked for first, so that no message slips in between the two answers.
      offsets = resolve(KafkaOffsets::latest(), names, stop);
      for (const auto& [name, offset] : consumer_.offsets_at(to_millis(place.time), names, stop))
        offsets[name] = offset;
      break;
    case PlaceKind::specific:
      for (const PartitionName& name : names) {
        if (place.offsets.contains(name.number)) offsets[name] = place.offsets.at(name.number);
      }
  }
  return offsets;
}

void PartitionFinder::fill(OffsetMap& offsets, const KafkaOffsets& place, Names names, const std::stop_token& stop) {
  std::erase_if(names, [&](const PartitionName& name) { return offsets.contains(name); });
  offsets.merge(resolve(place, names, stop));
}

OffsetMap PartitionFinder::find_starts(const Names& names, const std::stop_token& stop) {
  OffsetMap starts = resolve(options_.start, names, stop);
  const std::string group = options_.property("group.id");
  if (options_.start.kind == PlaceKind::specific) {
    if (!group.empty()) fill(starts, KafkaOffsets::committed(), names, stop);
    fill(starts, KafkaOffsets::earliest(), names, stop);
  }
  const std::string reset = options_.property("auto.offset.reset");
  if (const std::size_t choice = reset.empty() ? 0 : option::choice(reset, {"none", "earliest", "latest"}); choice > 0)
    fill(starts, choice == 1 ? KafkaOffsets::earliest() : KafkaOffsets::latest(), names, stop);
  for (const PartitionName& name : names) {
    if (starts.contains(name)) continue;
    throw_permanent("the group '" + group + "' has no offset for " + name.text() +
                    "; set the property 'auto.offset.reset' to earliest or latest, or start elsewhere");
  }
  return starts;
}

OffsetMap PartitionFinder::find_ends(const Names& names, const std::stop_token& stop) {
  OffsetMap ends = resolve(options_.end.value_or(KafkaOffsets{}), names, stop);
  for (const PartitionName& name : names) {
    if (!ends.contains(name)) throw_permanent("there is no offset at which to end in " + name.text() + "; give it one");
  }
  return ends;
}

}  // namespace weir::kafka

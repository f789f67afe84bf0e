// The part files in a job's sink folders, and which run wrote each.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/connectors/files/part_files.hpp"
#include "weir/operators/plan.hpp"
#include "weir/state/manifest.hpp"

namespace weir {

/// What the name of a part file tells.
struct PartName {
  std::string writer;  // empty if it is not a name that Weir gives
  std::uint64_t checkpoint = 0;
  bool is_hidden = false;
};

/// Nothing for a name that does not start with "part-" or ".part-".
std::optional<PartName> parse_part_name(std::string_view name);

struct PartFile {
  std::string path;
  std::string sink_folder;
  PartName name;
};

using Writers = std::set<std::string>;

/// The folders of the job's own storage sinks, which leaves out those of its late records.
std::set<std::string> sink_folders(const Plan& plan);
/// The part files in those folders and their partitions.
std::vector<PartFile> list_part_files(Storage& storage, const std::set<std::string>& folders);
/// The paths of those that `writers` have committed.
std::vector<std::string> committed_by(std::span<const PartFile> files, const Writers& writers);
/// Removes files, durably, and the partition folders that this empties.
void remove_part_files(Storage& storage, std::span<const PartFile> files);

/// The files that a checkpoint has pending for the job's own sinks, and that are under neither their hidden nor their
/// final name.
std::vector<PreparedPart> missing_parts(Storage& storage, const Plan& plan, const Manifest& manifest);

/// Takes out of `files` the hidden ones that a restore of the checkpoint would commit.
void leave_out_pending(std::vector<PartFile>& files, const Plan& plan, const Manifest& manifest);

std::vector<std::string> sink_names(const Plan& plan);
/// The writer ids of these sinks in a run.
Writers writers_of(std::span<const std::string> sinks, const std::string& run);
/// Those of the run that wrote a checkpoint, and of the runs that it went on from.
Writers writers_up_to(const Manifest& manifest);

/// Whether the file holds output from before a savepoint, whose writers_up_to() are `writers`.
bool precedes(const PartName& file, const Manifest& savepoint, const Writers& writers);

}  // namespace weir

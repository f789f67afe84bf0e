// Spares the reading of files whose folders a query's filter rules out.
#pragma once

#include <memory>

#include "weir/sql/connectors/frame_builder.hpp"

namespace weir::sql {

/// Such a file stays a split, and ends at once. So checkpoints are what they would be had all its rows been dropped.
std::shared_ptr<const Source> prune_partitions(std::shared_ptr<const Source> files,
                                               std::shared_ptr<const ReadPlan> plan);

}  // namespace weir::sql

// INSERT OVERWRITE: a file sink whose output takes the place of what its folder held.
#pragma once

#include <memory>

#include "weir/operators/sink.hpp"

namespace weir {

/// The commit that ends the run also removes the folder's other files, so a run that fails removes nothing. If it
/// `is_partitioned`, only the partitions that the run has written are cleared, and the folder `named_partition` unless
/// that is empty. Names that start with "." or "_" stay.
std::shared_ptr<const Sink> replacing_sink(std::shared_ptr<const Sink> files, bool is_partitioned,
                                           const std::string& named_partition);

/// For a table without partitions, which would go on reading the rows in them. They may be another table's, so they
/// cannot be removed either.
void refuse_subfolders(Storage& storage, const std::string& folder);

}  // namespace weir

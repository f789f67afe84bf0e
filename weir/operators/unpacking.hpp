// Turns the packets of a source into its records, each packet once. A packet stays on the node that it came to; only
// its uuid travels to the subtask that remembers it, and a verdict comes back:
//
//     source ─► ask ─── packets ──────────────────────► unpack ─► records
//                └─ uuids, by hash ─► remember ─ verdicts ┘
#pragma once

#include <vector>

#include "weir/operators/graph.hpp"

namespace weir {

/// A pass of the planner, for the sources that have an Unpacking. The nodes have their names already.
void add_unpacking(std::vector<Node>& nodes, std::uint32_t usual_parallelism);

}  // namespace weir

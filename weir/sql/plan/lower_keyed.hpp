// What the lowering of groups, joins and ranks shares.
#pragma once

#include <string>

#include "weir/sql/plan/lowering.hpp"

namespace weir::sql {

/// State is found by its operator's name, so the name says what it is about, and stays when other parts are edited.
std::string tables_under(const Relation& node);
void add_columns_of(const rel::Call& call, ColumnIds& ids);
AggregateCall place_call(const rel::Call& call, const FrameStream& input, bool retracts, bool keeps_values);
BatchFunction key_extractor(std::vector<std::size_t> places);
ColumnIds ids_in(const FrameStream& stream);
/// Notes that the stream is partitioned by `key`. The columns of `twin` hold the same values.
void set_key(FrameStream& stream, const ColumnIds& key, const ColumnIds& twin = {});

}  // namespace weir::sql

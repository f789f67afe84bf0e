#include "weir/connectors/basic/collection.hpp"

#include "weir/connectors/basic/indexed_source.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

std::uint64_t checksum_of(const Column& rows) {
  std::uint64_t sum = 0;
  ByteWriter bytes;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    bytes.clear();
    encode(rows.type(), rows.at(row), bytes);
    sum = checksum(bytes.view(), sum);
  }
  return sum;
}

}  // namespace

std::shared_ptr<const Source> detail::make_collection_source(Column rows) {
  const auto held = std::make_shared<const Column>(std::move(rows));
  return make_indexed_source(
      {.name = "collection",
       .version = format_id(checksum_of(*held)),
       .last = static_cast<std::int64_t>(held->size()) - 1,
       .fill = [held](Column& out, const IndexRun& run) { out.append_copied(*held, run.first, run.count); }});
}

SourceOf<std::string> collection(std::initializer_list<std::string> records) {
  return collection(std::vector<std::string>(records));
}

}  // namespace weir

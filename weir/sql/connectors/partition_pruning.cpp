#include "weir/sql/connectors/partition_pruning.hpp"

#include "weir/connectors/formats/record_reader.hpp"
#include "weir/core/encoding.hpp"

namespace weir::sql {
namespace {

class UnreadFile final : public SplitReader {
 public:
  ReadStatus read(SourceOutput& /*out*/) override { return ReadStatus::finished(); }
  std::string position() const override { return to_bytes(ReadPosition{}); }
};

class PrunedFiles final : public Source {
 public:
  PrunedFiles(std::shared_ptr<const Source> files, std::shared_ptr<const ReadPlan> plan, RowFilter filter)
      : files_(std::move(files)), plan_(std::move(plan)), filter_(std::move(filter)) {}

  SourceTraits traits() const override { return files_->traits(); }
  std::vector<Split> list_splits(const ListingContext& context) const override { return files_->list_splits(context); }

  std::unique_ptr<SplitReader> open(const Split& split, const std::string& position,
                                    const ReaderContext& context) const override {
    return is_wanted(split.whole()) ? files_->open(split, position, context) : std::make_unique<UnreadFile>();
  }

 private:
  bool is_wanted(const std::string& path) const {
    const RowFilter filter = filter_;  // a copy, since any thread may be here
    const CellParser parser(plan_->request.locale.zone, plan_->ignores_errors);
    Frame keys;
    keys.size = 1;
    for (const std::size_t index : filter.columns) {
      const StoredColumn& column = plan_->columns[index];
      const std::optional<std::string> text = plan_->constant({path}, column);
      const std::optional<Value> value = text ? parser.parse(column.type, *text) : Value{};
      if (!value) return true;  // The reader reports it.
      keys.columns.push_back(Vector::repeated(column.type.layout(), *value, 1));
    }
    std::vector<std::uint32_t> rows;
    filter.select(keys, rows);
    return !rows.empty();
  }

  std::shared_ptr<const Source> files_;
  std::shared_ptr<const ReadPlan> plan_;
  RowFilter filter_;
};

}  // namespace

std::shared_ptr<const Source> prune_partitions(std::shared_ptr<const Source> files,
                                               std::shared_ptr<const ReadPlan> plan) {
  std::optional<RowFilter> filter = plan->request.partition_filter;
  if (!filter) return files;
  return std::make_shared<PrunedFiles>(std::move(files), std::move(plan), std::move(*filter));
}

}  // namespace weir::sql

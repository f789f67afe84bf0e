// The sink: it turns rows into the lines that COPY takes, keeps only the last change of each key, and has them written
// once their checkpoint is complete.
#include <algorithm>
#include <numeric>

#include "weir/connectors/postgres/table_writer.hpp"
#include "weir/core/text.hpp"
#include "weir/operators/delivery_thread.hpp"
#include "weir/state/key_index.hpp"

namespace weir::postgres {
namespace {

constexpr std::size_t piece_bytes = std::size_t{4} << 20U;
constexpr std::chrono::minutes patience_with_foreign_keys{1};

std::vector<std::size_t> places_of_key(const std::vector<std::string>& key, std::span<const JobColumn> columns) {
  std::vector<std::size_t> places;
  for (const std::string& part : key) {
    places.push_back(static_cast<std::size_t>(std::ranges::find(columns, part, &JobColumn::name) - columns.begin()));
    if (places.back() == columns.size()) throw_usage("the key's part '" + part + "' is not a field of the records");
  }
  return places;
}

/// The last change of each key.
class LastChanges {
 public:
  void add(const Column& rows, const RowEncoder& encoder, std::span<const std::size_t> key,
           std::span<const std::size_t> columns) {
    keys_.clear();
    for (std::size_t row = 0; row < rows.size(); ++row) {
      key_line_.clear();
      encoder.append(key_line_, rows, row, key);
      keys_.add_bytes(key_line_);
    }
    slots_.resize(rows.size());
    index_.insert(keys_.span(), 0, slots_.data());
    changes_.resize(index_.size());
    for (std::size_t row = 0; row < rows.size(); ++row) changes_[slots_[row]].last_row = row;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      LastChange& change = changes_[slots_[row]];
      if (change.last_row != row) continue;
      change.start = lines_.size();
      if (!encoder.deletes(rows, row)) encoder.append(lines_, rows, row, columns);
      change.size = lines_.size() - change.start;
    }
  }

  bool empty() const { return changes_.empty(); }
  std::size_t memory_bytes() const { return lines_.size() + index_.memory_bytes(); }

  /// Gives the piece's bytes, and starts anew.
  std::string take(Piece piece) {
    std::string deleted_keys;
    for (Slot slot = 0; slot < changes_.size(); ++slot) {
      if (changes_[slot].size == 0) deleted_keys += index_[slot].key.bytes();
    }
    piece.deleted_keys = deleted_keys;
    std::string bytes = piece.bytes();
    for (const LastChange& change : changes_) bytes.append(lines_, change.start, change.size);
    index_.clear();
    changes_.clear();
    lines_.clear();
    return bytes;
  }

 private:
  struct LastChange {
    std::size_t start;     // in lines_
    std::size_t size;      // 0 for a deletion
    std::size_t last_row;  // of the batch that is being added
  };

  KeyIndex index_;
  std::vector<LastChange> changes_;  // by slot
  std::string lines_;

  std::string key_line_;
  KeyColumn keys_;
  std::vector<Slot> slots_;
};

class TableCourier final : public Courier {
 public:
  TableCourier(const TableAddress& table, const std::vector<std::string>& key,
               std::shared_ptr<const RowEncoder> encoder, const CourierContext& context)
      : table_(table),
        context_(context),
        encoder_(std::move(encoder)),
        columns_(encoder_->columns()),
        layout_(layout_of(columns_, key)),
        key_places_(places_of_key(key, columns_)),
        all_places_(columns_.size()),
        thread_(
            context, table.server.name(), [this](const std::stop_token& stop) { send(nullptr, stop); },
            [this](const Shipment& shipment, const std::stop_token& stop) { send(&shipment, stop); }) {
    std::iota(all_places_.begin(), all_places_.end(), 0);
  }

  void pack(Batch& batch, std::vector<std::string>& pieces) override {
    if (!key_places_.empty()) {
      changes_.add(batch.rows, *encoder_, key_places_, all_places_);
      if (changes_.memory_bytes() >= 2 * piece_bytes) seal(pieces);
      return;
    }
    if (pieces.empty() || pieces.back().size() >= piece_bytes) pieces.push_back(empty_piece().bytes());
    for (std::size_t row = 0; row < batch.size(); ++row) encoder_->append(pieces.back(), batch.rows, row, all_places_);
  }

  void seal(std::vector<std::string>& pieces) override {
    if (!changes_.empty()) pieces.push_back(changes_.take(empty_piece()));
  }

  void deliver(std::shared_ptr<Shipment> shipment) override { thread_.add(std::move(shipment)); }

 private:
  static RowLayout layout_of(std::span<const JobColumn> columns, const std::vector<std::string>& key) {
    RowLayout layout{.key = key};
    for (const JobColumn& column : columns) layout.columns.push_back(column.name);
    return layout;
  }

  Piece empty_piece() const { return {layout_, context_.environment.now()}; }

  /// Without a shipment, it only connects and checks the table.
  void send(const Shipment* shipment, const std::stop_token& stop) {
    try {
      if (!writer_) writer_.emplace(table_, columns_, layout_, context_, stop);
      if (shipment == nullptr) return;
      const Instant now = context_.environment.steady_now();
      first_try_ = std::min(first_try_, now);
      writer_->deliver(*shipment, now - first_try_ < patience_with_foreign_keys);
      first_try_ = Instant::max();
    } catch (const Error& error) {
      writer_.reset();
      if (error.kind() == ErrorKind::transient) throw;
      throw current_error("cannot write to " + table_.name + " in " + table_.server.name());
    }
  }

  const TableAddress& table_;
  const CourierContext& context_;
  std::shared_ptr<const RowEncoder> encoder_;
  std::vector<JobColumn> columns_;
  RowLayout layout_;
  std::vector<std::size_t> key_places_;
  std::vector<std::size_t> all_places_;
  LastChanges changes_;

  // Only the thread uses these.
  std::optional<TableWriter> writer_;
  Instant first_try_ = Instant::max();  // of the shipment under way
  DeliveryThread thread_;
};

class TableSink final : public OutboxSink {
 public:
  TableSink(TableAddress table, std::vector<std::string> key, EncoderFactory make_encoder)
      : table_(std::move(table)), key_(std::move(key)), make_encoder_(std::move(make_encoder)) {}

  SinkTraits traits() const override {
    return {.name = "postgres " + table_.name, .blocking = false, .shows_order = !key_.empty()};
  }
  // Also without a key, since the log has only the last checkpoint of each subtask.
  OutboxTraits outbox_traits() const override { return {.keeps_order = true}; }
  void check(const Type& type) const override { places_of_key(key_, make_encoder_(type)->columns()); }

  std::unique_ptr<Courier> open_courier(const CourierContext& context) const override {
    return std::make_unique<TableCourier>(table_, key_, make_encoder_(context.type), context);
  }

 private:
  TableAddress table_;
  std::vector<std::string> key_;
  EncoderFactory make_encoder_;
};

}  // namespace

std::shared_ptr<const Sink> make_sink(TableAddress table, std::vector<std::string> key, EncoderFactory make_encoder) {
  split_table_name(table.name, false);
  return std::make_shared<TableSink>(std::move(table), std::move(key), std::move(make_encoder));
}

}  // namespace weir::postgres

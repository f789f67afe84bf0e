#include "weir/sql/operators/calc.hpp"

#include <algorithm>

#include "weir/operators/operator.hpp"
#include "weir/sql/data/value_view.hpp"

namespace weir::sql {
namespace {

using RowList = std::vector<std::uint32_t>;

std::int64_t to_whole_millis(std::int64_t ticks, std::int64_t ticks_per_milli) {
  return (ticks - floor_mod(ticks, ticks_per_milli)) / ticks_per_milli;
}

void stamp_nulls(Batch& batch, const Vector& times, const std::string& name, bool spares_deletions) {
  if (times.nulls() == nullptr) return;
  const std::uint8_t* const end = times.nulls() + times.size();
  for (const std::uint8_t* null = times.nulls(); (null = std::find(null, end, 1)) != end; ++null) {
    const auto row = static_cast<std::size_t>(null - times.nulls());
    if (!spares_deletions || frame_of(batch.rows).change(row) != Change::remove) {
      throw_permanent("a row has NULL in the time column '" + name +
                      "'; give it a time with COALESCE, in a computed column");
    }
    batch.times[row] = start_of_time;
  }
}

class CalcOperator final : public Operator {
 public:
  CalcOperator(OperatorContext& context, Calc calc, std::size_t rows_per_step)
      : Operator(context), calc_(std::move(calc)), rows_per_step_(rows_per_step) {}

  void on_batch(Batch batch) override {
    batch_ = std::move(batch);
    next_row_ = next_mark_ = 0;
    work();
  }

  bool has_work() const override { return batch_.has_value(); }

  void work() override {
    const std::size_t first = next_row_;
    const std::size_t count = std::min(rows_per_step_, batch_->size() - first);
    next_row_ += count;
    Batch out(*context().node().ports[0].type);
    CalcResult result;
    if (count > 0) result = calc_(frame_of(batch_->rows).slice(first, count), context().environment());
    if (result.time_column) {
      const auto* const times = result.rows.columns[*result.time_column].values<std::int64_t>();
      for (const std::int64_t time : std::span(times, result.rows.size)) out.times.push_back(from_millis(time));
    } else if (context().node().ports[0].timed) {
      carry(batch_->times, first, result, out.times);
    }
    carry(batch_->origins, first, result, out.origins);
    for (; next_mark_ < batch_->marks.size() && batch_->marks[next_mark_].row <= next_row_; ++next_mark_) {
      const auto [row, time] = batch_->marks[next_mark_];
      const auto& sources = result.sources;
      out.marks.push_back(
          {sources ? static_cast<std::size_t>(std::ranges::lower_bound(*sources, row - first) - sources->begin())
                   : row - first,
           time});
    }
    append_frame(out.rows, std::move(result.rows));
    if (next_row_ == batch_->size()) batch_.reset();
    // Also without rows, since that is how a source tells the event-time operator that a split has ended.
    context().emit(std::move(out));
  }

 private:
  template <class T>
  static void carry(const std::vector<T>& from, std::size_t first, const CalcResult& result, std::vector<T>& to) {
    if (from.empty()) return;
    const T* const values = from.data() + first;
    if (!result.sources) return to.assign(values, values + result.rows.size);
    to.resize(result.rows.size);
    std::ranges::transform(*result.sources, to.begin(), [values](std::uint32_t row) { return values[row]; });
  }

  Calc calc_;
  std::size_t rows_per_step_;
  std::optional<Batch> batch_;
  std::size_t next_row_ = 0;
  std::size_t next_mark_ = 0;
};

class ValuesOperator final : public Operator {
 public:
  using Table = std::vector<std::vector<Expr>>;

  ValuesOperator(OperatorContext& context, const RowType& type, std::shared_ptr<const Table> rows)
      : Operator(context), frame_(type), rows_(std::move(rows)) {}

  void on_batch(Batch batch) override {
    if (batch.size() == 0) return;
    Frame no_columns;
    no_columns.size = 1;
    for (const std::vector<Expr>& row : *rows_) {
      for (std::size_t column = 0; const Expr& cell : row) {
        const bool is_literal = cell->kind == Expression::Kind::literal;
        frame_.columns[column++].add(
            is_literal ? cell->value
                       : Evaluator({&cell, 1}, {}).evaluate(no_columns, &context().environment())[0].value(0));
      }
      ++frame_.size;
    }
    Batch out(*context().node().ports[0].type);
    append_frame(out.rows, std::move(frame_));
    context().emit(std::move(out));
  }

 private:
  Frame frame_;
  std::shared_ptr<const Table> rows_;
};

CalcResult expanded(const Frame& frame, RowList sources, std::vector<Vector> added) {
  CalcResult result{frame.gather(sources), std::move(sources)};
  std::ranges::move(added, std::back_inserter(result.rows.columns));
  return result;
}

using Parts = std::vector<ValueView>;

/// The fields of each of `rows`. Those of a NULL are NULL.
void spread(const DataType& type, const Parts& rows, Parts& fields) {
  fields.clear();
  for (const ValueView& row : rows) {
    is_absent(row) ? fields.resize(fields.size() + type.children.size())
                   : unpack_views(type, std::get<std::string_view>(row), fields);
  }
}

/// `parts` has a value for each of the type's children in turn, and its text is that of `packed`.
std::vector<Vector> columns_of(const DataType& type, const Parts& parts, std::size_t rows, const Vector& packed) {
  std::vector<Vector> columns;
  const std::size_t width = type.children.size();
  for (std::size_t child = 0; child < width; ++child) {
    Vector& column = columns.emplace_back(type.children[child].layout(), rows);
    if (column.layout() == Layout::text) column.borrow_text(packed);
    for (std::size_t row = 0; row < rows; ++row) set_view(column, row, parts[row * width + child]);
  }
  return columns;
}

}  // namespace

OperatorFactory calc_operator(Calc calc, std::size_t rows_per_step) {
  return [calc = std::move(calc), rows_per_step](OperatorContext& context) {
    return std::make_unique<CalcOperator>(context, calc, rows_per_step);
  };
}

OperatorFactory values_operator(RowType type, std::vector<std::vector<Expr>> rows) {
  return [type = std::move(type), rows = std::make_shared<const ValuesOperator::Table>(std::move(rows))](
             OperatorContext& context) { return std::make_unique<ValuesOperator>(context, type, rows); };
}

Calc project(Evaluator values) {
  return [values = std::move(values)](const Frame& frame, Environment& environment) mutable {
    CalcResult result;
    result.rows.size = frame.size;
    result.rows.columns = values.evaluate(frame, &environment);
    result.rows.changes = frame.changes;
    return result;
  };
}

Calc filter(Evaluator conditions, std::vector<std::size_t> columns) {
  return [conditions = std::move(conditions), columns = std::move(columns)](const Frame& frame,
                                                                            Environment& environment) mutable {
    RowList rows;
    conditions.select(frame, &environment, rows);
    Frame kept;
    kept.size = frame.size;
    kept.changes = frame.changes;
    for (const std::size_t column : columns) kept.columns.push_back(frame.columns[column]);
    return rows.size() == frame.size ? CalcResult{std::move(kept)} : expanded(kept, std::move(rows), {});
  };
}

Calc repeat(std::size_t count) {
  return [count](const Frame& frame, Environment& /*environment*/) {
    RowList sources;
    const auto* const counts = frame.columns[count].values<std::int64_t>();
    for (std::uint32_t row = 0; row < frame.size; ++row)
      sources.insert(sources.end(), static_cast<std::size_t>(std::max<std::int64_t>(counts[row], 0)), row);
    return expanded(frame, std::move(sources), {});
  };
}

Calc unnest(std::size_t collection, DataType type, bool spreads_rows, bool has_ordinal, bool keeps_empty) {
  return [=, type = std::move(type), parts = Parts(), fields = Parts()](const Frame& frame,
                                                                        Environment& /*environment*/) mutable {
    const Vector& packed = frame.columns[collection];
    const std::size_t width = type.children.size();
    RowList sources;
    std::vector<std::int64_t> ordinals;  // zero for the row that stands for an empty collection
    parts.clear();
    for (std::uint32_t row = 0; row < frame.size; ++row) {
      const std::size_t before = parts.size();
      if (!packed.is_null(row)) unpack_views(type, packed.values<std::string_view>()[row], parts);
      const bool is_empty = parts.size() == before;
      if (is_empty && keeps_empty) parts.resize(before + width);
      for (std::int64_t ordinal = is_empty ? 0 : 1; sources.size() * width < parts.size(); ++ordinal) {
        sources.push_back(row);
        if (has_ordinal) ordinals.push_back(ordinal);
      }
    }
    if (spreads_rows) spread(type.children[0], parts, fields);
    std::vector<Vector> added = spreads_rows ? columns_of(type.children[0], fields, sources.size(), packed)
                                             : columns_of(type, parts, sources.size(), packed);
    if (has_ordinal) {
      Vector& column = added.emplace_back(Layout::integer, ordinals.size());
      for (std::size_t row = 0; row < ordinals.size(); ++row)
        set_view(column, row, ordinals[row] == 0 ? ValueView{} : ordinals[row]);
    }
    return expanded(frame, std::move(sources), std::move(added));
  };
}

Calc assign_windows(WindowGrid grid, std::size_t time, const DataType& type, TimeZone zone) {
  return [grid = std::move(grid), time, ticks_per_milli = type.ticks_per_second() / 1000, zone = std::move(zone),
          slice = Slice{}, windows = std::vector<std::array<std::int64_t, 3>>{}](const Frame& frame,
                                                                                 Environment& /*environment*/) mutable {
    const Vector& times = frame.columns[time];
    RowList sources;
    std::vector<std::array<std::int64_t, 3>> bounds;
    for (std::uint32_t row = 0; row < frame.size; ++row) {
      if (times.is_null(row)) continue;
      const Timestamp at = from_millis(to_whole_millis(times.values<std::int64_t>()[row], ticks_per_milli));
      if (!slice.contains(at)) {
        slice = grid.slice_at(at);
        windows.clear();
        for (std::int64_t index = slice.first_window; index <= slice.last_window; ++index) {
          const Window window = grid.window(index);
          windows.push_back({to_millis(zone.to_local(window.start)), to_millis(zone.to_local(window.end)),
                             to_millis(window.last_time())});
        }
      }
      sources.insert(sources.end(), windows.size(), row);
      bounds.insert(bounds.end(), windows.begin(), windows.end());
    }
    std::vector<Vector> added;
    for (std::size_t part = 0; part < 3; ++part) {
      std::ranges::transform(bounds, added.emplace_back(Layout::integer, bounds.size()).edit<std::int64_t>(),
                             [part](const auto& window) { return window.at(part); });
    }
    CalcResult result = expanded(frame, std::move(sources), std::move(added));
    result.time_column = result.rows.columns.size() - 1;
    return result;
  };
}

BatchFunction stamp_from(std::size_t time, const NamedType& column, bool spares_deletions) {
  return [=, name = column.name, ticks_per_milli = column.type.ticks_per_second() / 1000](Batch& batch) {
    const Vector& times = frame_of(batch.rows).columns[time];
    const std::span ticks(times.values<std::int64_t>(), times.size());
    batch.times.resize(ticks.size());
    if (ticks_per_milli == 1) {
      std::ranges::transform(ticks, batch.times.begin(), from_millis);
    } else {
      std::ranges::transform(ticks, batch.times.begin(),
                             [=](std::int64_t tick) { return from_millis(to_whole_millis(tick, ticks_per_milli)); });
    }
    stamp_nulls(batch, times, name, spares_deletions);
  };
}

}  // namespace weir::sql

// What FROM names: tables with their computed columns and watermarks, views, common tables, streams and files.
#include <algorithm>
#include <filesystem>
#include <mutex>
#include <ranges>

#include "weir/connectors/remote/routing_storage.hpp"
#include "weir/sql/plan/select_binder.hpp"

namespace weir::sql {
namespace {

BoundFrom scan(StoredTable table, const Locale& locale, bool reads_versions, Columns& columns,
               const ast::Position& position) {
  BoundFrom from;
  ColumnIds output;
  for (const StoredColumn& column : table.columns) {
    from.scope.push_back({table.name, column.name, output.emplace_back(columns.add(column.name, column.type))});
  }
  from.rel = make_rel(rel::Scan{std::make_shared<const StoredTable>(std::move(table)), locale, reads_versions}, {},
                      output, position);
  return from;
}

/// A job is built several times over, and inference reads the whole file.
StoredTable infer_once(const std::string& path, const StoreOptions& stores) {
  static std::mutex mutex;
  static std::map<std::tuple<std::string, std::uint64_t, std::int64_t, std::string>, StoredTable> known;
  RoutingStorage storage(stores);
  const std::optional<FileInfo> file = path.starts_with("file:") ? std::nullopt : storage.stat(path);
  if (!file || file->kind != FileInfo::Kind::file) return infer_table(path, storage);
  const std::lock_guard lock(mutex);
  const std::tuple key{std::filesystem::current_path().string() + "\n" + path, file->size, file->modified_nanos,
                       file->tag};
  const auto found = known.find(key);
  return found != known.end() ? found->second : known.emplace(key, infer_table(path, storage)).first->second;
}

}  // namespace

BoundFrom Binder::read(const BoundFrom& shared, const std::string& name) {
  ColumnIds ids;
  for (const Visible& column : shared.scope) ids.push_back(column.id);
  BoundFrom from{renamed(shared.rel, ids, columns_)};
  for (const ColumnId id : ids) from.scope.push_back({name, shared.scope[from.scope.size()].name, id});
  return from;
}

BoundFrom Binder::bind_named(const ast::TableRef& table) {
  const std::string& name = table.name.text;
  std::vector<std::string> common_names;
  for (std::size_t index = common_tables_.size(); index-- > 0;) {
    const ast::NamedQuery& definition = *common_tables_[index].definition;
    common_names.push_back(definition.name.text);
    if (definition.name.text != name) continue;
    if (!reads_versions_) return read(common_tables_[index].bound, name);
    // A temporal join takes its right side apart, so that must be its own.
    std::vector<CommonTable> all = common_tables_;
    common_tables_.resize(index);
    BoundFrom own = aliased(as_from(bind_query(*definition.query)), name, definition.columns);
    common_tables_ = std::move(all);
    return own;
  }
  const std::shared_ptr<const CatalogEntry> entry = catalog_->find(table.name, std::move(common_names));
  if (reads_versions_ || !table.hinted_options.empty()) return read(bind_entry(*entry, table), name);
  const std::pair key{entry, locale_.zone.name()};
  if (!shared_.contains(key)) shared_.emplace(key, bind_entry(*entry, table));
  return read(shared_.at(key), name);
}

BoundFrom Binder::bind_entry(const CatalogEntry& entry, const ast::TableRef& table) {
  if (const auto* definition = std::get_if<TableDefinition>(&entry.definition)) {
    if (!check_options(*definition, table.hinted_options).is_readable) {
      ast::fail(table.position, "the connector of '" + definition->name + "' cannot be read from");
    }
    BoundFrom from = bind_table(*definition, table.hinted_options);
    if (const ast::Option* option = definition->find_option(late_rows_option, table.hinted_options);
        option != nullptr && !reads_versions_) {
      divert_late_rows(from, *option);
    }
    return from;
  }
  if (!table.hinted_options.empty())
    ast::fail(table.position, "'" + table.name.text + "' is a view, so it takes no OPTIONS hint");
  if (const auto* view = std::get_if<ViewDefinition>(&entry.definition)) {
    std::shared_ptr<const Catalog> catalog = std::exchange(catalog_, view->catalog);
    std::vector<CommonTable> common_tables = std::exchange(common_tables_, {});
    BoundFrom from = aliased(as_from(bind_query(*view->query)), table.name.text, view->column_names);
    catalog_ = std::move(catalog);
    common_tables_ = std::move(common_tables);
    return from;
  }
  const auto& stream = std::get<StreamDefinition>(entry.definition);
  BoundFrom from;
  ColumnIds output;
  for (const auto& [name, type] : stream.row)
    from.scope.push_back({{}, name, output.emplace_back(columns_.add(name, type))});
  rel::External external{stream.node, table.name.text};
  if (stream.event_time) external.event_time = output[*stream.event_time];
  from.rel = make_rel(std::move(external), {}, output, table.position);
  return from;
}

BoundFrom Binder::bind_file(const ast::Name& path) {
  const std::pair<std::shared_ptr<const CatalogEntry>, std::string> key{nullptr, path.text};
  const auto open = [&] {
    StoredTable table;
    at_position(path.position, [&] { table = infer_once(path.text, stores_); });
    return scan(std::move(table), locale_, reads_versions_, columns_, path.position);
  };
  if (!reads_versions_ && !shared_.contains(key)) shared_.emplace(key, open());
  return read(reads_versions_ ? open() : shared_.at(key), std::filesystem::path(path.text).stem());
}

BoundFrom Binder::bind_table(const TableDefinition& table, std::span<const ast::Option> hints) {
  const BoundFrom stored = scan(table.stored(hints), locale_, reads_versions_, columns_, table.position);
  SelectBinder rows(*this, stored);
  BoundFrom from;
  rel::Project project;
  ColumnIds output;
  for (const ast::ColumnDefinition& column : table.columns) {
    const Expr& value = project.values.emplace_back(
        column.computed ? rows.bind_value(column.computed) : columns_.reference(rows.bind_column(column.name)));
    if (rows.rel() != stored.rel) ast::fail(column.name.position, "a computed column cannot hold a subquery");
    output.push_back(column.computed ? columns_.add(column.name.text, value->type) : value->column);
    from.scope.push_back({table.name, column.name.text, output.back()});
  }
  from.rel = make_rel(std::move(project), {stored.rel}, std::move(output));
  if (table.watermark) add_watermark(from, table);
  if (const ast::Option* option = table.find_option(late_rows_option, hints); option != nullptr && !table.watermark) {
    ast::fail(option->key.position, "only a table with a WATERMARK has late rows");
  }
  return from;
}

void Binder::add_watermark(BoundFrom& bound, const TableDefinition& table) {
  const ast::Watermark& written = table.watermark.value();
  SelectBinder rows(*this, bound);
  rel::Watermark watermark{rows.bind_column(written.column)};
  const DataType& type = columns_[watermark.time].type;
  if (!type.is_timestamp() || type.precision > 3) {
    ast::fail(written.column.position, "a watermark needs a TIMESTAMP(3) or TIMESTAMP_LTZ(3), and '" +
                                           written.column.text + "' is " + type.text());
  }
  const std::optional<ShiftedTime> shifted = as_shifted_time(rows.bind_value(written.value));
  if (!shifted || shifted->column != watermark.time || shifted->shift > Duration::zero()) {
    ast::fail(written.value->position, "this watermark is not supported; write " + written.column.text + " or " +
                                           written.column.text + " - INTERVAL '5' SECOND, with any interval");
  }
  watermark.delay = -shifted->shift;
  for (const ast::Name& key : table.primary_key) watermark.primary_key.push_back(rows.bind_column(key));
  bound.rel = make_rel(std::move(watermark), {bound.rel}, bound.rel->output, written.column.position);
}

// The other table takes those of the columns that it has the names of.
void Binder::divert_late_rows(const BoundFrom& bound, const ast::Option& option) {
  bound.rel->as<rel::Watermark>()->diverts_late_rows = true;
  ast::Statement insert{.name = {option.value, option.key.position}};
  BoundQuery late{make_rel(rel::LateRows{}, {bound.rel}, bound.rel->output)};
  if (const auto* target = std::get_if<TableDefinition>(&catalog_->find(insert.name)->definition)) {
    for (const StoredColumn& column : target->stored().columns) {
      if (column.is_virtual) continue;
      late.columns.push_back(SelectBinder(*this, bound).bind_column({column.name, option.key.position}));
      late.names.push_back(column.name);
    }
  }
  write(std::move(late), insert);
}

}  // namespace weir::sql

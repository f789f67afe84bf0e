#include "weir/sql/session.hpp"

#include <algorithm>
#include <filesystem>

#include "weir/connectors/basic/discard.hpp"
#include "weir/connectors/files/replacing_sink.hpp"
#include "weir/connectors/remote/routing_storage.hpp"
#include "weir/core/option_values.hpp"
#include "weir/core/path.hpp"
#include "weir/operators/plan.hpp"
#include "weir/sql/connectors/result_printer.hpp"
#include "weir/sql/plan/look_alikes.hpp"
#include "weir/sql/plan/optimizer.hpp"
#include "weir/sql/syntax/parser.hpp"
#include "weir/sql/syntax/secrets.hpp"

namespace weir::sql {
namespace {

using Kind = ast::Statement::Kind;

constexpr std::string_view mode_key = "execution.runtime-mode";

/// With links resolved and a slash at its end, so that a folder's is the start of all that lies in it.
std::string real_path(const std::string& path) {
  if (is_url(path)) return canonical_path(path) + "/";
  std::error_code unless_readable;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path), unless_readable) / "";
}

std::string path_of(const StoredTable* table) {
  if (table == nullptr || !table->options.contains("path")) return "";
  return real_path(option::folder(table->options.at("path")));
}

bool writes_to(const rel::Sink& sink, const StoredTable& read) {
  const std::string written = path_of(sink.table.get());
  return !written.empty() && (sink.overwrites ? path_of(&read).starts_with(written) : path_of(&read) == written);
}

bool is_bounded(Binder& binder, const Graph& graph) {
  const auto ends = [](const Node& node) {
    return !node.source ||
           (node.source->traits().bounded && node.source->traits().discovery_interval == Duration::zero());
  };
  return std::ranges::all_of(graph.nodes, ends) &&
         std::ranges::all_of(inputs_first(binder.roots()), [](const Rel& node) {
           return node->as<rel::Scan>() == nullptr || check_table(*node->as<rel::Scan>()->table).is_bounded;
         });
}

/// Refuses an INSERT OVERWRITE that would remove more than the table's earlier rows.
void check_overwrite(const Rel& root, const std::vector<Rel>& roots, const StoreOptions& stores) {
  const StoredTable& table = *root->as<rel::Sink>()->table;
  const std::string folder = path_of(&table);
  if (folder.empty()) return;
  if (real_path(".") == folder) {
    ast::fail(root->position, "INSERT OVERWRITE would remove the files of the working folder; give '" + table.name +
                                  "' a folder of its own");
  }
  if (const auto& script = root->position.script;
      script && std::filesystem::is_regular_file(script->name) && real_path(script->name).starts_with(folder)) {
    ast::fail(root->position,
              "INSERT OVERWRITE would remove this script; give '" + table.name + "' a folder of its own");
  }
  for (const Rel& other : roots) {
    if (other == root || path_of(other->as<rel::Sink>()->table.get()) != folder) continue;
    ast::fail(other->position, "the script also overwrites '" + table.name +
                                   "', and all its statements run at once; use UNION ALL, or run it with weir sql -f");
  }
  RoutingStorage storage(stores);
  if (table.partition_keys.empty()) refuse_subfolders(storage, option::folder(table.options.at("path")));
}

/// Refuses what must wait for the end of an input that has none.
void check_endless(const std::vector<Rel>& roots) {
  std::size_t results = 0;
  for (const Rel& root : roots) {
    const rel::Sink& sink = *root->as<rel::Sink>();
    if (sink.overwrites)
      ast::fail(root->position,
                "INSERT OVERWRITE takes effect when the input ends, and it never does; use INSERT INTO");
    if (sink.prints && ++results > 1) {
      ast::fail(root->position,
                "results are shown one after another, and this job never ends; keep one SELECT, or insert into tables "
                "with 'connector' = 'print'");
    }
  }
}

}  // namespace

Session::Session(Job& job, SessionState state)
    : job_(job), state_(std::move(state)), first_option_(job.graph().options.size()) {
  for (const auto& [key, value] : state_.options) job_.set(key, value);
}

Locale Session::locale() const { return {TimeZone(job_.settings().time_zone)}; }

Binder Session::trial_binder() const {
  Binder binder;
  binder.use(state_.catalog, locale(), job_.settings().stores);
  return binder;
}

std::string Session::execute(const ast::Statement& statement) {
  switch (statement.kind) {
    case Kind::create_table: create_table(statement); break;
    case Kind::create_view: create_view(statement); break;
    case Kind::drop_table:
    case Kind::drop_view: drop(statement); break;
    case Kind::set:
    case Kind::reset: return set(statement);
    case Kind::insert:
    case Kind::query:
    case Kind::group: add_query(binder_, statement); break;
    case Kind::explain: return explain(statement.statements[0]);
    case Kind::show:
    case Kind::show_create:
    case Kind::describe:
    case Kind::describe_file: {
      Binder binder = trial_binder();
      return show(statement, *state_.catalog, binder);
    }
  }
  return {};
}

std::string Session::execute(const ast::Statement& statement, std::shared_ptr<const Catalog> catalog) {
  std::swap(state_.catalog, catalog);
  try {
    std::string shown = execute(statement);
    state_.catalog = catalog;
    return shown;
  } catch (...) {
    state_.catalog = catalog;
    throw;
  }
}

void Session::remove_options(Job& job) const {
  Options& all = job.graph().options;
  const auto first = all.begin() + static_cast<std::ptrdiff_t>(first_option_);
  all.erase(first, first + std::ssize(state_.options));
}

std::string Session::set(const ast::Statement& statement) {
  Options options = state_.options;
  std::string shown;
  if (statement.kind == Kind::reset) {
    std::erase_if(options, [&](const auto& option) {
      return statement.name.text.empty() || option.first == statement.name.text;
    });
  } else if (statement.options.empty()) {
    for (const auto& [key, value] : options)
      shown += "'" + key + "' = '" + std::string(syntax::is_secret_option(key) ? syntax::hidden_secret : value) + "'\n";
  }
  for (const auto& [key, value] : statement.options) {
    at_position(key.position, [&, &key = key, &value = value] { Settings().set(key.text, value); });
    std::erase_if(options, [&, &key = key](const auto& option) { return option.first == key.text; });
    options.emplace_back(key.text, value);
  }
  remove_options(job_);
  first_option_ = job_.graph().options.size();
  for (const auto& [key, value] : options) job_.set(key, value);
  state_.options = std::move(options);
  return shown;
}

void Session::define(const std::string& name, CatalogEntry entry) {
  auto catalog = std::make_shared<Catalog>(*state_.catalog);
  if (entry.is_temporary) entry.hidden = catalog->entries[name];
  catalog->entries[name] = std::make_shared<const CatalogEntry>(std::move(entry));
  state_.catalog = std::move(catalog);
}

void Session::define(const std::string& name, UserFunction function) {
  auto catalog = std::make_shared<Catalog>(*state_.catalog);
  catalog->functions[name] = std::move(function);
  state_.catalog = std::move(catalog);
}

bool Session::is_taken(const ast::Statement& statement) const {
  const auto found = state_.catalog->entries.find(statement.name.text);
  if (found == state_.catalog->entries.end() || (statement.is_temporary && !found->second->is_temporary)) return false;
  if (!statement.is_conditional)
    ast::fail(statement.name.position, "there is a table or view '" + statement.name.text + "' already; DROP it first");
  return true;
}

RowType Session::columns_of(const ViewDefinition& view) const {
  Binder binder;
  binder.use(view.catalog, locale(), job_.settings().stores);
  return binder.select(*view.query, false)->as<rel::Sink>()->row;
}

std::vector<std::size_t> Session::event_times_of(const ViewDefinition& view) const {
  Binder binder;
  binder.use(view.catalog, locale(), job_.settings().stores);
  const Rel root = binder.select(*view.query, false);
  try {
    optimize(binder.roots(), binder.columns(), job_.settings(), false);
  } catch (const Error&) {
    return {};  // finish() reports it, unless the job turns out to be a batch.
  }
  std::vector<std::size_t> places;
  const ColumnIds& ids = root->as<rel::Sink>()->columns;
  for (std::size_t place = 0; place < ids.size(); ++place) {
    if (root->inputs[0]->has_role(ids[place], TimeRole::Kind::event_time)) places.push_back(place);
  }
  return places;
}

void Session::take_rows(const ViewDefinition& view, std::optional<std::size_t> time, RowTaker taker) {
  binder_.use(view.catalog, locale(), job_.settings().stores);
  const Rel root = binder_.select(*view.query, false);
  root->needs_time = time.has_value();
  takers_[root] = {std::move(taker), time};
}

void Session::create_table(const ast::Statement& statement) {
  if (is_taken(statement)) return;
  const TableDefinition* like = nullptr;
  if (statement.like) {
    like = std::get_if<TableDefinition>(&state_.catalog->find(statement.like->table)->definition);
    if (like == nullptr) ast::fail(statement.like->table.position, "LIKE takes a table, and this is a view");
  }
  ast::Statement whole = statement;
  ast::Statement insert{
      .kind = Kind::insert, .position = statement.position, .name = statement.name, .query = statement.query};
  // The query's columns come last, each as it is declared if it is.
  for (const auto& [name, type] : statement.query ? columns_of({{}, statement.query, state_.catalog}) : RowType{}) {
    const ast::Name& column = insert.column_names.emplace_back(ast::Name{name, statement.name.position});
    const auto is_meant = [&](const ast::ColumnDefinition& declared) { return declared.name.text == column.text; };
    const auto declared = std::ranges::find_if(statement.columns, is_meant);
    if (declared != statement.columns.end()) std::erase_if(whole.columns, is_meant);
    whole.columns.push_back(declared != statement.columns.end() ? *declared : ast::ColumnDefinition{column, type});
  }
  TableDefinition table = define_table(whole, like);
  // One without a connector can still be the model for a LIKE.
  if (table.find_option("connector") != nullptr) check_options(table);
  trial_binder().bind_table(table);
  define(statement.name.text, {std::move(table), statement.text, statement.is_temporary});
  if (statement.query) add_query(binder_, insert);
}

void Session::create_view(const ast::Statement& statement) {
  if (is_taken(statement)) return;
  aliased(as_from(trial_binder().bind_query(*statement.query)), statement.name.text, statement.column_names);
  define(statement.name.text, {ViewDefinition{statement.column_names, statement.query, state_.catalog}, statement.text,
                               statement.is_temporary});
}

void Session::drop(const ast::Statement& statement) {
  const std::string& name = statement.name.text;
  if (statement.is_conditional && !state_.catalog->entries.contains(name)) return;
  const bool is_table = std::holds_alternative<TableDefinition>(state_.catalog->find(statement.name)->definition);
  if (is_table != (statement.kind == Kind::drop_table)) {
    ast::fail(statement.name.position,
              "'" + name + (is_table ? "' is a table; use DROP TABLE" : "' is a view; use DROP VIEW"));
  }
  auto catalog = std::make_shared<Catalog>(*state_.catalog);
  catalog->entries.erase(name);
  if (const auto& hidden = state_.catalog->entries.at(name)->hidden) catalog->entries[name] = hidden;
  state_.catalog = std::move(catalog);
}

void Session::add_query(Binder& binder, const ast::Statement& statement) const {
  binder.use(state_.catalog, locale(), job_.settings().stores);
  if (statement.kind == Kind::insert) binder.insert(statement);
  if (statement.kind == Kind::query) binder.select(*statement.query, true);
  for (const ast::Statement& member : statement.statements) add_query(binder, member);
}

// A script that sets the mode was written for it, so that one option is not the command line's to override.
bool Session::decide_batch_mode(Binder& binder, const Graph& graph) const {
  Settings settings = job_.settings();
  for (const auto& [key, value] : state_.options) {
    if (key == mode_key) settings.set(key, value);
  }
  const RuntimeMode mode = graph.mode.value_or(settings.runtime_mode);
  return mode == RuntimeMode::automatic ? is_bounded(binder, graph) : mode == RuntimeMode::batch;
}

void Session::check_tables(Binder& binder) const {
  const std::vector<Rel> nodes = inputs_first(binder.roots());
  for (const Rel& root : binder.roots()) {
    const rel::Sink& sink = *root->as<rel::Sink>();
    if (sink.overwrites) check_overwrite(root, binder.roots(), job_.settings().stores);
    for (const Rel& node : nodes) {
      const auto* scan = node->as<rel::Scan>();
      if (scan == nullptr || !writes_to(sink, *scan->table)) continue;
      ast::fail(root->position,
                "the script both writes and reads '" + scan->table->name +
                    "', and all its statements run at once; read from a view of the query, or use two scripts");
    }
  }
}

std::string Session::explain(const ast::Statement& statement) const {
  Job job = job_;
  remove_options(job);
  Session trial(job, state_);
  trial.add_query(trial.binder_, statement);
  trial.finish();
  const Settings settings = job.settings();
  const std::unique_ptr<Environment> environment = make_routing_environment(settings.stores);
  return weir::explain(make_plan(std::move(job.graph()), settings, *environment,
                                 [](const std::string& /*name*/) { return discard().make_sink(); }));
}

bool Session::finish() {
  if (binder_.roots().empty()) return false;
  Binder binder = std::exchange(binder_, {});
  check_tables(binder);
  Graph& graph = job_.graph();
  if (!is_bounded(binder, graph)) check_endless(binder.roots());
  const bool batch_mode = decide_batch_mode(binder, graph);
  graph.mode = batch_mode ? RuntimeMode::batch : RuntimeMode::streaming;
  optimize(binder.roots(), binder.columns(), job_.settings(), batch_mode);
  Lowering lowering(graph, binder.columns(), batch_mode);
  const std::size_t first_node = graph.nodes.size();
  for (const Rel& root : binder.roots()) {
    FrameStream rows = lowering.lower(root);
    const auto taken = takers_.extract(root);
    if (!taken) continue;
    const auto& [taker, time] = taken.mapped();
    for (const auto& [id, place] : std::map(rows.places)) {
      if (place == time && !rows.is_timed) rows = lowering.add_event_time(rows, id, {});
    }
    taker(rows);
  }
  name_look_alikes(graph, first_node);
  show_results_in_turn(graph);
  return true;
}

std::string add_script(Job& job, std::string name, std::string text) {
  Session session(job);
  std::string shown;
  for (const ast::Statement& statement : parse_script(std::move(name), std::move(text)))
    shown += session.execute(statement);
  session.finish();
  return shown;
}

}  // namespace weir::sql

#include "weir/connectors/postgres/connection.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include <poll.h>
#include <sys/eventfd.h>

#include "weir/connectors/postgres/libpq.hpp"
#include "weir/core/text.hpp"

namespace weir::postgres {
namespace {

// The keep-alives make the server free the locks of a client that has vanished.
constexpr const char* session_settings =
    "SET DateStyle = 'ISO, YMD'; SET IntervalStyle = iso_8601; SET TimeZone = UTC; SET extra_float_digits = 3;"
    "SET bytea_output = hex; SET array_nulls = on; SET jit = off;"
    "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4";

constexpr Duration long_wait{10'000};

bool may_pass(std::string_view code) {
  // The connection, a deadlock or a conflict, resources, the operator, the system, a lock, a standby, a timeout.
  constexpr std::array beginnings{"08", "40", "53", "57", "58", "55P03", "55006", "25006", "25P03"};
  return std::ranges::any_of(beginnings, [&](const char* beginning) { return code.starts_with(beginning); });
}

std::string on_one_line(const char* message) {
  std::vector<std::string> lines = split_list(message, '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("LOCATION:"); });
  return join(lines, " ");
}

/// libpq has no codes for a failure to connect, but a verbose message holds the server's: "FATAL:  28P01: ...".
[[noreturn]] void throw_refusal(PGconn* connection) {
  const std::string message = on_one_line(PQerrorMessage(connection));
  for (std::size_t at = 0; (at = message.find(":  ", at)) != std::string::npos; ++at) {
    if (message.find(": ", at + 3) == at + 8) throw ServerError(message.substr(at + 3, 5), message);
  }
  constexpr std::array lasting{"certificate",     "private key", "does not support SSL",  "channel binding",
                               "tlsv1 alert unk", "value: \"",   "authentication method", "GSSAPI encryption required"};
  const bool is_lasting =
      PQconnectionNeedsPassword(connection) != 0 ||
      std::ranges::any_of(lasting, [&](const char* words) { return message.find(words) != message.npos; });
  throw Error(is_lasting ? ErrorKind::permanent : ErrorKind::transient, message);
}

[[noreturn]] void throw_failure(const PGresult* result) {
  const char* const code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  if (code == nullptr) throw Error(ErrorKind::transient, on_one_line(PQresultErrorMessage(result)));
  std::vector<std::string> parts;
  for (const int field : std::array<int, 3>{PG_DIAG_MESSAGE_PRIMARY, PG_DIAG_MESSAGE_DETAIL, PG_DIAG_CONTEXT}) {
    const char* const part = PQresultErrorField(result, field);
    if (part == nullptr) continue;
    if (parts.emplace_back(on_one_line(part)).ends_with('.')) parts.back().pop_back();
  }
  throw ServerError(code, join(parts, "; "));
}

}  // namespace

ServerError::ServerError(std::string sql_state, const std::string& message)
    : Error(may_pass(sql_state) ? ErrorKind::transient : ErrorKind::permanent, message), code(std::move(sql_state)) {}

Result::Result(pg_result* result) : result_(result, [](pg_result* owned) { PQclear(owned); }) {}

std::size_t Result::size() const { return result_ ? static_cast<std::size_t>(PQntuples(result_.get())) : 0; }

std::size_t Result::memory_bytes() const { return PQresultMemorySize(result_.get()); }

std::string_view Result::at(std::size_t row, std::size_t column) const {
  const auto ask = [&](const auto& function) {
    return function(result_.get(), static_cast<int>(row), static_cast<int>(column));
  };
  const auto size = static_cast<std::size_t>(ask(PQgetlength));
  return size == 0 && ask(PQgetisnull) != 0 ? std::string_view() : std::string_view(ask(PQgetvalue), size);
}

void Connection::Wakeup::operator()() const { ::eventfd_write(descriptor, 1); }

Connection::Connection(const Server& server, Monitor monitor, const std::stop_token& stop)
    : server_(server),
      monitor_(std::move(monitor)),
      stopped_(::eventfd(0, EFD_CLOEXEC)),
      on_stop_(stop, Wakeup{stopped_.get()}),
      connection_(nullptr, [](pg_conn* owned) { PQfinish(owned); }) {
  if (stopped_.get() < 0) throw_system("make an eventfd", errno);
  // Without blocking, libpq has no timeout after which it would go on to the next host.
  for (const HostPort& host : server.hosts) {
    try {
      dial(host);
      break;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::transient || &host == &server.hosts.back()) throw;
    }
  }
  run(session_settings);
  if (!server.search_path.empty()) run("SELECT set_config('search_path', $1, false)", {server.search_path});
}

void Connection::dial(const HostPort& host) {
  std::map<std::string, std::string> parameters = server_.parameters;
  parameters.insert({{"host", host.host},
                     {"port", std::to_string(host.port)},
                     {"client_encoding", "UTF8"},
                     {"fallback_application_name", "weir"},
                     {"keepalives_idle", "20"},
                     {"keepalives_interval", "5"},
                     {"tcp_user_timeout", "40000"}});
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : parameters) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  keys.push_back(nullptr);
  connection_.reset(PQconnectStartParams(keys.data(), values.data(), 0));
  PGconn* const connection = connection_.get();
  if (PQstatus(connection) == CONNECTION_BAD) throw_refusal(connection);
  PQsetErrorVerbosity(connection, PQERRORS_VERBOSE);
  PQsetNoticeProcessor(
      connection, [](void* /*unused*/, const char* /*notice*/) {}, nullptr);
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK; step = PQconnectPoll(connection)) {
    if (step == PGRES_POLLING_FAILED) throw_refusal(connection);
    if (!wait_for(step == PGRES_POLLING_READING ? POLLIN : POLLOUT, server_.connect_timeout))
      throw Error(ErrorKind::transient,
                  host.text() + " did not answer within " + format_duration(server_.connect_timeout));
  }
  require(PQsetnonblocking(connection, 1) == 0);
}

bool Connection::wait_for(short events, Duration longest) const {
  std::array<pollfd, 2> watched{
      {{.fd = stopped_.get(), .events = POLLIN}, {.fd = PQsocket(connection_.get()), .events = events}}};
  require(watched[1].fd >= 0);
  int ready = 0;
  while ((ready = ::poll(watched.data(), watched.size(),
                         longest.count() == 0 ? -1 : static_cast<int>(longest.count()))) < 0) {
    if (errno != EINTR) throw_system("wait for " + server_.name(), errno);
  }
  if (watched[0].revents != 0) throw Error(ErrorKind::transient, "the connection was broken off");
  return ready > 0;
}

void Connection::exchange(short events) {
  events |= POLLIN;
  const Duration timeout = server_.answer_timeout;
  if (timeout > Duration::zero()) {
    if (!wait_for(events, timeout))
      throw Error(ErrorKind::transient, "no answer came within " + format_duration(timeout));
  } else if (!wait_for(events, long_wait)) {
    monitor_.set_trouble(server_.name(), server_.name() + " has not answered for " + format_duration(long_wait) +
                                             "; it may be waiting for a lock");
    wait_for(events, {});
    monitor_.set_trouble(server_.name(), "");
  }
  require(PQconsumeInput(connection_.get()) != 0);
}

void Connection::flush() {
  int status = 0;
  while ((status = PQflush(connection_.get())) > 0) exchange(POLLOUT);
  require(status == 0);
}

Result Connection::finish() {
  flush();
  for (Result last;;) {
    while (PQisBusy(connection_.get()) != 0) exchange(POLLIN);
    Result next(PQgetResult(connection_.get()));
    if (!next.result_) return last;
    const ExecStatusType status = PQresultStatus(next.result_.get());
    if (status == PGRES_COPY_IN) return next;
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) throw_failure(next.result_.get());
    last = std::move(next);
  }
}

void Connection::require(bool has_worked) const {
  if (!has_worked) throw Error(ErrorKind::transient, on_one_line(PQerrorMessage(connection_.get())));
}

Result Connection::run(const std::string& sql, const std::vector<std::string>& parameters) {
  std::vector<const char*> values(parameters.size());
  std::ranges::transform(parameters, values.begin(), &std::string::c_str);
  require((values.empty() ? PQsendQuery(connection_.get(), sql.c_str())
                          : PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                                              values.data(), nullptr, nullptr, 0)) != 0);
  return finish();
}

void Connection::copy_into(const std::string& target, std::string_view lines) {
  // libpq buffers all that the socket does not take, so it gets little at a time.
  constexpr std::size_t step = std::size_t{256} << 10U;
  run("COPY " + target + " FROM STDIN");
  for (std::size_t done = 0; done < lines.size(); done += step) {
    const std::string_view bytes = lines.substr(done, step);
    require(PQputCopyData(connection_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0);
    flush();
  }
  require(PQputCopyEnd(connection_.get(), nullptr) > 0);
  finish();
}

std::string quote_name(std::string_view name) {
  std::string text = "\"";
  for (const char letter : name) text.append(letter == '"' ? 2 : 1, letter);
  return text + '"';
}

}  // namespace weir::postgres

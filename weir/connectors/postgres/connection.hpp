// A session with PostgreSQL, for one thread that may block on it. All values travel as text, in UTF-8, ISO 8601 and
// UTC, whatever the server's own settings are. After an error, a connection is of no more use.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "weir/connectors/postgres/server.hpp"
#include "weir/core/descriptor.hpp"
#include "weir/core/error.hpp"
#include "weir/core/monitor.hpp"

struct pg_conn;
struct pg_result;

namespace weir::postgres {

/// It is transient if its code says that the same request may succeed later.
class ServerError : public Error {
 public:
  ServerError(std::string sql_state, const std::string& message);

  std::string code;  // the SQLSTATE
};

class Result {
 public:
  Result() : Result(nullptr) {}
  explicit Result(pg_result* result);

  std::size_t size() const;
  std::size_t memory_bytes() const;
  /// Its data() is a null pointer for NULL.
  std::string_view at(std::size_t row, std::size_t column) const;
  std::string text(std::size_t row, std::size_t column) const { return std::string(at(row, column)); }

 private:
  friend class Connection;

  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

class Connection {
 public:
  /// A request to `stop` ends any wait at once, with a transient error. A long wait is a trouble for `monitor`.
  Connection(const Server& server, Monitor monitor, const std::stop_token& stop);

  /// Gives the last statement's rows. There may be several statements only without `parameters`.
  Result run(const std::string& sql, const std::vector<std::string>& parameters = {});
  /// `target` is a table and its columns; `lines` are in COPY's text format.
  void copy_into(const std::string& target, std::string_view lines);

 private:
  struct Wakeup {
    int descriptor;
    void operator()() const;
  };

  void dial(const HostPort& host);
  /// Returns false after `longest`, unless that is zero.
  bool wait_for(short events, Duration longest) const;
  /// Waits for `events`, or for something to read, and reads it.
  void exchange(short events);
  void flush();
  Result finish();
  void require(bool has_worked) const;

  const Server& server_;
  Monitor monitor_;
  Descriptor stopped_;
  std::stop_callback<Wakeup> on_stop_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

/// A name as SQL takes it, whatever it holds.
std::string quote_name(std::string_view name);

}  // namespace weir::postgres

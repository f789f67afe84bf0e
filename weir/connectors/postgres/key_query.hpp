// Asks a table for the rows of many keys at once.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/connectors/postgres/connection.hpp"
#include "weir/connectors/postgres/table.hpp"

namespace weir::postgres {

/// Its members block. While the server is away they go on trying, until `stop` ends that with a transient error.
class KeyQuery {
 public:
  /// Checks the table at once, if the server is there.
  KeyQuery(TableAddress table, std::vector<JobColumn> key, std::shared_ptr<const RowDecoder> decoder, Monitor monitor,
           std::stop_token stop);

  /// `arrays` has the text of an array for each part of the key, all of one length. PostgreSQL's idea of equality may
  /// be wider than the job's, and so give more rows.
  void find(const std::vector<std::string>& arrays, Column& out);

 private:
  void connect();
  std::string subject() const;

  TableAddress table_;
  std::vector<JobColumn> key_;
  std::shared_ptr<const RowDecoder> decoder_;
  Monitor monitor_;
  std::stop_token stop_;
  std::optional<Connection> connection_;
  std::string query_;
};

}  // namespace weir::postgres

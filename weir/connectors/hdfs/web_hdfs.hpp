// The requests of WebHDFS, to one name service. A NameNode answers those about names itself, and passes those with
// contents on to a DataNode.
#pragma once

#include <atomic>
#include <optional>
#include <stop_token>

#include "weir/connectors/remote/http.hpp"
#include "weir/connectors/remote/patience.hpp"
#include "weir/core/error.hpp"
#include "weir/core/storage.hpp"

namespace weir::hdfs {

/// An exception that Hadoop threw.
class Refusal : public Error {
 public:
  Refusal(std::string exception, const std::string& message);

  bool is(std::string_view exception) const { return exception_ == exception; }
  bool is_missing() const;
  /// Another writer has the file open, or died with it open.
  bool is_leased() const;

 private:
  std::string exception_;
};

/// A DataNode may have got the request, and may even carry it out later.
class LostReply : public Error {
 public:
  explicit LostReply(const std::string& message) : Error(ErrorKind::transient, message) {}
};

struct ListingPage {
  std::vector<FileInfo> entries;
  bool is_last = true;
};

struct Identity {
  std::string user;
  std::string delegation_token;  // in place of the user, unless it is empty
};

/// Paths are absolute and have no scheme. Each request tries each NameNode at most once, and belongs inside insist().
class WebHdfs {
 public:
  using Stop = const std::stop_token&;

  WebHdfs(std::vector<std::string> name_nodes, const Identity& identity, const remote::HttpClient& http,
          remote::Patience& patience);

  /// Repeats `attempt` while HDFS is not available. Errors begin with "cannot " and the `action`.
  void insist(const std::string& action, FunctionRef<void(Stop)> attempt);

  /// A file's tag is its id, which stays with it when it is renamed.
  std::optional<FileInfo> status(const std::string& path, Stop stop);
  ListingPage list(const std::string& folder, const std::string& after, Stop stop);
  void make_folders(const std::string& path, Stop stop);
  void make_private(const std::string& path, Stop stop);
  /// Replaces `to`, whose folder must exist.
  void rename(const std::string& from, const std::string& to, Stop stop);
  void remove(const std::string& path, bool with_contents, Stop stop);

  /// Returns the number of bytes, which is less than the buffer's size only at the end of the file.
  std::size_t read(const std::string& path, std::uint64_t offset, std::span<char> buffer, Stop stop);
  /// Refused if the file exists or its folder does not.
  void create(const std::string& path, std::string_view bytes, Stop stop);
  void append(const std::string& path, std::string_view bytes, Stop stop);

  bool has_name_nodes_of(const WebHdfs& other) const;

 private:
  remote::HttpReply ask(remote::HttpRequest request, const std::string& path, const std::string& query,
                        bool may_redirect = false);
  remote::HttpReply transfer(remote::HttpRequest request, const std::string& path, const std::string& query);
  [[noreturn]] void throw_failure(const remote::HttpReply& reply, std::string_view url) const;

  const std::vector<std::string> name_nodes_;
  const std::string subject_;
  const std::string token_;  // percent-encoded
  const std::string identity_query_;
  const remote::HttpClient& http_;
  remote::Patience& patience_;
  std::atomic<std::size_t> active_ = 0;
  std::atomic<bool> has_answered_ = false;
};

}  // namespace weir::hdfs

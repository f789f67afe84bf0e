// One object on its way to S3: a single request if it is small, and parts otherwise. It holds one part in memory.
#pragma once

#include <deque>
#include <future>
#include <string>

#include "weir/connectors/s3/client.hpp"
#include "weir/core/storage.hpp"

namespace weir::s3 {

class Upload final : public WritableFile {
 public:
  Upload(Client& client, Location object) : client_(client), object_(std::move(object)) {}
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  /// Aborts it if it is unfinished.
  ~Upload() override;

  void append(std::string_view bytes) override;
  /// Appends another object. The server copies it, several parts at a time, but for what is too small to be a part.
  void append_object(const Location& source, std::uint64_t size);
  /// Makes the object appear. Nothing can be appended afterwards.
  void sync() override;

 private:
  void download(const Location& source, std::uint64_t offset, std::size_t count);
  void send_buffer();
  void start_copy(Fields headers);
  void await_copies(std::size_t left);
  /// Gives the new part's number. The first part begins the upload.
  std::size_t add_part();
  Reply send_part(std::size_t number, Fields headers, std::string_view body) const;
  void complete();
  [[noreturn]] void throw_aborted() const;

  Client& client_;
  Location object_;
  std::string buffer_;
  std::string id_;     // once there are parts
  std::string token_;  // in the object's metadata, to know it again
  std::deque<std::string> part_tags_;
  std::deque<std::future<void>> copies_;  // under way; each sets its part's tag
  bool is_done_ = false;
};

/// In one atomic step.
void copy_object(Client& client, const Location& from, std::uint64_t size, const Location& to);

}  // namespace weir::s3

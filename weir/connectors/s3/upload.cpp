#include "weir/connectors/s3/upload.hpp"

#include <algorithm>
#include <random>

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir::s3 {
namespace {

constexpr std::size_t least_part_bytes = std::size_t{5} << 20U;  // S3's limit for all but the last
constexpr std::size_t first_part_bytes = std::size_t{8} << 20U;
constexpr std::uint64_t copy_bytes = std::uint64_t{256} << 20U;  // in one request
constexpr std::size_t most_copies = 8;                           // at a time
constexpr const char* token_header = "x-amz-meta-weir-upload";

Fields copy_source(const Location& source) {
  return {{"x-amz-copy-source", "/" + source.bucket + "/" + remote::percent_encode(source.key, "/")}};
}

}  // namespace

Upload::~Upload() {
  copies_.clear();  // which waits for them
  if (id_.empty() || is_done_) return;
  try {
    client_.send({.action = "abort the upload of",
                  .method = "DELETE",
                  .object = object_,
                  .query = {{"uploadId", id_}},
                  .is_best_effort = true});
  } catch (const Error& error) {
    spdlog::debug("{}", error.what());  // The next attempt aborts it.
  }
}

void Upload::append(std::string_view bytes) {
  if (is_done_) throw_permanent("cannot append to " + object_.url() + ", which is complete");
  while (!bytes.empty()) {
    // An object has at most 10,000 parts.
    const std::size_t part_bytes = first_part_bytes << (part_tags_.size() / 1000);
    if (buffer_.size() >= part_bytes) send_buffer();
    const std::string_view taken = bytes.substr(0, part_bytes - buffer_.size());
    buffer_ += taken;
    bytes.remove_prefix(taken.size());
  }
}

void Upload::append_object(const Location& source, std::uint64_t size) {
  for (std::uint64_t offset = 0, count = 0; offset < size; offset += count) {
    if (buffer_.size() >= least_part_bytes) send_buffer();
    const std::uint64_t left = size - offset;
    if (!buffer_.empty() || left < least_part_bytes) {
      count = std::min<std::uint64_t>(left, least_part_bytes - buffer_.size());
      download(source, offset, count);
    } else {
      count = left < copy_bytes + least_part_bytes ? left : copy_bytes;
      Fields headers = copy_source(source);
      headers["x-amz-copy-source-range"] = fmt::format("bytes={}-{}", offset, offset + count - 1);
      start_copy(std::move(headers));
    }
  }
}

void Upload::download(const Location& source, std::uint64_t offset, std::size_t count) {
  buffer_.resize(buffer_.size() + count);
  Request request = range_request(source, offset, count);
  request.into = std::span(buffer_).last(count);
  client_.send(request);
}

void Upload::send_buffer() {
  const std::size_t number = add_part();
  part_tags_.back() = send_part(number, {}, buffer_).header("etag");
  buffer_.clear();
}

void Upload::start_copy(Fields headers) {
  await_copies(most_copies - 1);
  const std::size_t number = add_part();
  copies_.push_back(
      std::async(std::launch::async, [this, number, &tag = part_tags_.back(), headers = std::move(headers)] {
        tag = send_part(number, headers, {}).root().child_value("ETag");
      }));
}

void Upload::await_copies(std::size_t left) {
  for (; copies_.size() > left; copies_.pop_front()) copies_.front().get();
}

std::size_t Upload::add_part() {
  if (id_.empty()) {
    std::random_device device;
    token_ = format_id(std::uniform_int_distribution<std::uint64_t>()(device));
    const Reply begun = client_.send({.action = "write",
                                      .method = "POST",
                                      .object = object_,
                                      .query = {{"uploads", ""}},
                                      .headers = {{token_header, token_}},
                                      .has_document = true});
    id_ = begun.root().child_value("UploadId");
  }
  part_tags_.emplace_back();
  return part_tags_.size();
}

Reply Upload::send_part(std::size_t number, Fields headers, std::string_view body) const {
  Reply reply = client_.send({.action = "write",
                              .method = "PUT",
                              .object = object_,
                              .query = {{"partNumber", std::to_string(number)}, {"uploadId", id_}},
                              .headers = std::move(headers),
                              .body = body,
                              .accepted = {404},
                              .has_document = body.empty()});
  if (!reply.ok()) throw_aborted();
  return reply;
}

void Upload::sync() {
  if (is_done_) return;
  if (id_.empty()) {
    client_.send({.action = "write", .method = "PUT", .object = object_, .body = buffer_});
  } else {
    if (!buffer_.empty()) send_buffer();
    await_copies(0);
    complete();
  }
  is_done_ = true;
  std::string().swap(buffer_);
}

void Upload::complete() {
  pugi::xml_document document;
  pugi::xml_node parts = document.append_child("CompleteMultipartUpload");
  for (std::size_t index = 0; index < part_tags_.size(); ++index) {
    pugi::xml_node part = parts.append_child("Part");
    part.append_child("PartNumber").text() = index + 1;
    part.append_child("ETag").text() = part_tags_[index].c_str();
  }
  const std::string body = xml_text(document);
  const Reply reply = client_.send({.action = "write",
                                    .method = "POST",
                                    .object = object_,
                                    .query = {{"uploadId", id_}},
                                    .body = body,
                                    .accepted = {404},
                                    .has_document = true});
  if (reply.ok()) return;
  // The upload is also gone if an earlier try has completed it, and its reply was lost.
  const Reply found = client_.send({.action = "look at", .method = "HEAD", .object = object_, .accepted = {404}});
  if (found.header(token_header) != token_) throw_aborted();
}

void Upload::throw_aborted() const {
  throw Error(ErrorKind::transient, "the upload of " + object_.url() + " was aborted, or what it copies is gone");
}

void copy_object(Client& client, const Location& from, std::uint64_t size, const Location& to) {
  if (size <= copy_bytes) {
    client.send(
        {.action = "copy to", .method = "PUT", .object = to, .headers = copy_source(from), .has_document = true});
    return;
  }
  Upload upload(client, to);
  upload.append_object(from, size);
  upload.sync();
}

}  // namespace weir::s3

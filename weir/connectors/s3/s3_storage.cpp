#include "weir/connectors/s3/s3_storage.hpp"

#include <algorithm>
#include <charconv>

#include "weir/connectors/remote/ranged_file.hpp"
#include "weir/connectors/s3/listing.hpp"
#include "weir/connectors/s3/upload.hpp"
#include "weir/core/error.hpp"

namespace weir {
namespace s3 {
namespace {

constexpr std::size_t first_read_bytes = std::size_t{64} << 10U;
constexpr std::size_t most_removals = 1000;  // in one request

std::uint64_t leading_number(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool fits_xml(const std::string& key) {
  return std::ranges::none_of(key, [](unsigned char letter) { return letter < ' '; });
}

class S3Storage final : public ObjectStore {
 public:
  S3Storage(const StoreOptions& options, remote::Patience& patience) : client_(options, patience) {}

  // The first bytes come with the size and the tag, so a small file takes one request.
  std::unique_ptr<ReadableFile> open(const std::string& path) override {
    const Location object = Location::of(path);
    Request first = range_request(object, 0, first_read_bytes);
    first.accepted = {416};  // it is empty
    const Reply reply = client_.send(first);
    const std::string head = reply.ok() ? reply.body : "";
    const std::string_view range = reply.header("content-range");
    const std::uint64_t size = reply.status == 206 ? leading_number(range.substr(range.find('/') + 1)) : head.size();
    return remote::make_ranged_file(
        size, [this, object, head, tag = std::string(reply.header("etag"))](std::uint64_t offset, std::span<char> out) {
          const std::size_t held = offset < head.size() ? head.copy(out.data(), out.size(), offset) : 0;
          if (held < out.size()) read_range(object, tag, offset + held, out.subspan(held));
        });
  }

  std::unique_ptr<WritableFile> create(const std::string& path) override {
    Location object = Location::of(path);
    if (path.ends_with('/')) object.key += '/';
    return std::make_unique<Upload>(client_, std::move(object));
  }

  std::optional<FileInfo> stat(const std::string& path) override {
    const Location object = Location::of(path);
    const std::string name = object.key.substr(object.key.rfind('/') + 1);
    if (!object.key.empty() && !path.ends_with('/')) {
      Request request{.action = "look at", .method = "HEAD", .object = object, .accepted = {400, 403, 404}};
      const Reply reply = client_.send(request);
      if (reply.ok()) {
        return FileInfo{.name = name,
                        .size = leading_number(reply.header("content-length")),
                        .modified_nanos = parse_modified(std::string(reply.header("last-modified")), "%a, %d %b %Y %T"),
                        .tag = std::string(reply.header("etag"))};
      }
      if (reply.status != 404) return explain_refusal(path);
    }
    const bool is_empty = list_keys(client_, {object.bucket, object.prefix()}, {true, true}).empty();
    if (is_empty && !object.key.empty()) return std::nullopt;
    return FileInfo{name, FileInfo::Kind::folder};
  }

  std::vector<FileInfo> list(const std::string& folder) override { return list_starting(folder, ""); }

  std::vector<FileInfo> list_starting(const std::string& folder, const std::string& start) override {
    const Location place = Location::of(folder);
    const std::string prefix = place.prefix();
    std::vector<FileInfo> entries = list_keys(client_, {place.bucket, prefix + start}, {});
    // Consoles mark a folder with an empty object.
    std::erase_if(entries, [&](const FileInfo& entry) { return entry.name.size() <= prefix.size(); });
    for (FileInfo& entry : entries) {
      entry.name.erase(0, prefix.size());
      if (entry.name == "/") {
        throw_permanent("cannot list " + folder + ": some keys there have two slashes in a row; rename them");
      }
      if (!entry.name.ends_with('/')) continue;
      entry.name.pop_back();
      entry.kind = FileInfo::Kind::folder;
    }
    std::ranges::sort(entries, {}, &FileInfo::name);
    return entries;
  }

  void remove(const std::string& path) override { remove_object(Location::of(path)); }

  void remove_files(std::span<const std::string> paths) override {
    std::map<std::string, std::vector<std::string>> by_bucket;
    for (const std::string& path : paths) {
      Location object = Location::of(path);
      by_bucket[object.bucket].push_back(std::move(object.key));
    }
    for (const auto& [bucket, keys] : by_bucket) remove_keys(bucket, keys);
  }

  void remove_all(const std::string& path) override {
    const Location place = Location::of(path);
    std::vector<std::string> keys;
    for (FileInfo& file : list_keys(client_, {place.bucket, place.prefix()}, {.is_recursive = true})) {
      keys.push_back(std::move(file.name));
    }
    remove_keys(place.bucket, keys);
    remove_object(place);
  }

  void clone(const std::string& from, const std::string& to) override {
    copy_object(client_, Location::of(from), stat(from).value_or(FileInfo{}).size, Location::of(to));
  }

  std::optional<std::string> replace_if(const std::string& path, const std::string& tag,
                                        std::string_view bytes) override {
    const Reply reply =
        client_.send({.action = "write",
                      .method = "PUT",
                      .object = Location::of(path),
                      .headers = {{tag.empty() ? "if-none-match" : "if-match", tag.empty() ? "*" : tag}},
                      .body = bytes,
                      .accepted = {404, 412}});
    if (reply.ok()) return std::string(reply.header("etag"));
    // What stands in the way may be an earlier try of this very write, whose reply was lost.
    const Reply found =
        client_.send({.action = "read", .method = "GET", .object = Location::of(path), .accepted = {404}});
    if (!found.ok() || found.body != bytes) return std::nullopt;
    return std::string(found.header("etag"));
  }

  void join(const std::string& folder, std::span<const FileInfo> pieces, const std::string& name) override {
    const auto child = [&](const std::string& file) { return Location::of(folder + "/" + file); };
    if (pieces.size() == 1) return copy_object(client_, child(pieces[0].name), pieces[0].size, child(name));
    Upload upload(client_, child(name));
    for (const FileInfo& piece : pieces) upload.append_object(child(piece.name), piece.size);
    upload.sync();
  }

  void abort_uploads(const std::string& folder, FunctionRef<bool(std::string_view)> is_abandoned) override {
    const Location place = Location::of(folder);
    for (const OpenUpload& upload : list_uploads(client_, {place.bucket, place.prefix()})) {
      if (!upload.key.starts_with(place.prefix()) || !is_abandoned(upload.key.substr(upload.key.rfind('/') + 1)))
        continue;
      client_.send({.action = "abort the upload of",
                    .method = "DELETE",
                    .object = {place.bucket, upload.key},
                    .query = {{"uploadId", upload.id}},
                    .accepted = {403, 404}});
    }
  }

 private:
  void read_range(const Location& object, const std::string& tag, std::uint64_t offset, std::span<char> out) {
    Request request = range_request(object, offset, out.size());
    if (!tag.empty()) request.headers["if-match"] = tag;
    request.into = out;
    request.accepted = {412, 416};
    const Reply reply = client_.send(request);
    if (!reply.ok() || reply.header("etag") != tag) {
      throw Error(ErrorKind::transient, object.url() + " was replaced while it was being read");
    }
  }

  /// The reply to HEAD has no body, so this asks in a way that throws the cause. If keys have been renewed meanwhile,
  /// it gives the answer instead.
  std::optional<FileInfo> explain_refusal(const std::string& path) {
    Request request = range_request(Location::of(path), 0, 1);
    request.accepted = {404, 416};
    client_.send(request);
    client_.send({.action = "look at", .method = "HEAD", .object = request.object, .accepted = {404}});
    return stat(path);
  }

  void remove_object(const Location& object) {
    if (object.key.empty()) return;  // That request would remove the bucket.
    client_.send({.action = "remove", .method = "DELETE", .object = object, .accepted = {404}});
  }

  void remove_keys(const std::string& bucket, std::span<const std::string> keys) {
    while (!keys.empty()) {
      const std::span<const std::string> batch = keys.first(std::min(keys.size(), most_removals));
      keys = keys.subspan(batch.size());
      if (batch.size() > 1 && std::ranges::all_of(batch, fits_xml) && remove_together(bucket, batch)) continue;
      for (const std::string& key : batch) remove_object({bucket, key});
    }
  }

  /// Returns false if any is left, or the store has no such request.
  bool remove_together(const std::string& bucket, std::span<const std::string> keys) {
    pugi::xml_document document;
    pugi::xml_node objects = document.append_child("Delete");
    objects.append_child("Quiet").text() = true;
    for (const std::string& key : keys) objects.append_child("Object").append_child("Key").text() = key.c_str();
    const std::string body = xml_text(document);
    const Reply reply = client_.send({.action = "remove",
                                      .method = "POST",
                                      .object = {bucket, keys[0]},
                                      .query = {{"delete", ""}},
                                      .headers = {{"content-md5", content_md5(body)}},
                                      .body = body,
                                      .accepted = {400, 501},
                                      .is_to_bucket = true,
                                      .has_document = true});
    return reply.ok() && reply.root().child("Error").empty();
  }

  Client client_;
};

}  // namespace
}  // namespace s3

std::unique_ptr<ObjectStore> make_s3_storage(const StoreOptions& options, remote::Patience& patience) {
  return std::make_unique<s3::S3Storage>(options, patience);
}

}  // namespace weir

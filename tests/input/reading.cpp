#include "reading.hpp"

#include <cstdlib>
#include <filesystem>

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

namespace weir::test {

Folder::Folder() : path_(std::filesystem::temp_directory_path() / "weir-input-XXXXXX") {
  REQUIRE(::mkdtemp(path_.data()) != nullptr);
}

Folder::~Folder() { std::filesystem::remove_all(path_); }

std::string Folder::write(const std::string& name, std::string_view bytes) const {
  const std::filesystem::path file = path_ + "/" + name;
  std::filesystem::create_directories(file.parent_path());
  local_storage().create(file)->append(bytes);
  return file;
}

Column read_splits(const std::function<std::shared_ptr<const Source>()>& make_source, const Type& type, Plan plan,
                   std::vector<BadRecord>& bad) {
  const auto environment = make_system_environment();
  Settings settings;
  settings.max_record_bytes = plan.max_record_bytes;
  const ReaderContext context{*environment, settings, [] {}};
  std::shared_ptr<const Source> source = make_source();
  Column rows(type);
  for (const Split& split : source->list_splits({*environment, settings, 2, plan.may_cut})) {
    std::unique_ptr<SplitReader> reader = source->open(split, "", context);
    for (bool finished = false; !finished;) {
      if (plan.reopens) {
        const std::string position = std::exchange(reader, nullptr)->position();
        source = make_source();
        reader = source->open(split, position, context);
      }
      SourceOutput out(type, plan.limit, [&](BadRecord record) { bad.push_back(std::move(record)); });
      finished = reader->read(out).kind == ReadStatus::Kind::finished;
      if (out.rows().size() > plan.limit) FAIL("a read gave more rows than its limit");
      rows.append_moved(out.rows(), 0, out.rows().size());
    }
  }
  return rows;
}

std::string gzip(std::string_view bytes) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string zstd(std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  return packed;
}

}  // namespace weir::test

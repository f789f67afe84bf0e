#include "weir/cluster/job_store.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "weir/core/text.hpp"
#include "weir/state/schema_check.hpp"

namespace weir {
namespace {

constexpr std::string_view magic = "WEIRJOB\n";
constexpr std::string_view record_prefix = "job-";
constexpr std::string_view library_prefix = "library-";

std::string library_file(const StoredPackage& code) { return std::string(library_prefix) + code.library_id; }

template <class Record>
auto packages_of(Record& record) {
  std::vector packages{&record.code};
  if (record.operation) packages.push_back(&record.operation->next);
  std::erase_if(packages, [](const StoredPackage* code) { return code->library_id.empty(); });
  return packages;
}

}  // namespace

StoredPackage StoredPackage::of(JobPackage package, Environment& environment) {
  auto library = std::make_shared<const std::string>(std::exchange(package.library, {}));
  return {std::move(package), format_id(environment.random()), std::move(library)};
}

JobPackage StoredPackage::whole() const {
  JobPackage all = package;
  all.library = *library;
  return all;
}

JobStore::JobStore(Environment& environment, Coordinator& coordinator, std::string folder, std::uint64_t term)
    : environment_(environment),
      storage_(environment.storage()),
      coordinator_(coordinator),
      folder_(std::move(folder)),
      term_(term) {}

std::vector<JobRecord> JobStore::load() {
  storage_.create_folders(folder_);
  // Listed while the term is still confirmed to be this one, so none of these files is a later leader's.
  const std::vector<FileInfo> listed = storage_.list(folder_);
  std::vector<JobRecord> records;
  Files needed;
  bool is_whole = true;
  for (const auto& [job, file] : coordinator_.read_all(term_)) {
    try {
      Files files{file};
      for (const StoredPackage* code : packages_of(records.emplace_back(read(file)))) files.insert(library_file(*code));
      needed.insert(files.begin(), files.end());
      const std::lock_guard lock(mutex_);
      files_[job] = std::move(files);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::transient) throw;
      is_whole = false;
      const Timestamp now = environment_.now();
      const std::string message = "the JobManager cannot recover this job: " + std::string(error.what()) +
                                  ". Its checkpoints are untouched; all JobManagers must share " + folder_;
      records.push_back({.view = {.id = job,
                                  .name = "(unknown)",
                                  .state = JobState::failed,
                                  .submitted = now,
                                  .changed = now,
                                  .failures = {{now, ErrorKind::permanent, message}}}});
    }
  }
  for (const FileInfo& file : listed) {
    const bool is_ours = file.name.starts_with(record_prefix) || file.name.starts_with(library_prefix);
    if (is_whole && is_ours && !needed.contains(file.name)) storage_.remove(folder_ + "/" + file.name);
  }
  std::ranges::stable_sort(records, {}, [](const JobRecord& record) { return record.view.submitted; });
  return records;
}

JobRecord JobStore::read(const std::string& file) {
  const std::string body = read_body(file);
  ByteReader in(body);
  Schema schema;
  decode(type_of<Schema>(), &schema, in);
  if (!is_well_formed(schema)) throw_damaged(folder_ + "/" + file, "its schema is malformed");
  if (const SchemaFit match = fit(schema, schema_of(type_of<JobRecord>())); !match.conflict.empty()) {
    throw_damaged(folder_ + "/" + file, match.conflict);
  }
  JobRecord record;
  decode_stored(schema, type_of<JobRecord>(), &record, in);
  for (StoredPackage* code : packages_of(record)) {
    code->library = std::make_shared<const std::string>(read_body(library_file(*code)));
  }
  return record;
}

void JobStore::save(const JobRecord& record) {
  const std::string& job = record.view.id;
  std::unique_lock lock(mutex_);
  Files& written = files_[job];
  lock.unlock();

  Files needed;
  for (const StoredPackage* code : packages_of(record)) {
    const std::string file = library_file(*code);
    if (!written.contains(file)) write(file, *code->library);
    written.insert(file);
    needed.insert(file);
  }
  const std::string file = fmt::format("{}{}-{}", record_prefix, job, format_id(environment_.random()));
  write(file, to_bytes(schema_of(type_of<JobRecord>())) + to_bytes(record));
  written.insert(file);
  needed.insert(file);
  storage_.sync_folder(folder_);
  coordinator_.write(term_, job, file);
  remove_all_but(job, needed);
}

void JobStore::erase(const std::string& job) {
  coordinator_.erase(term_, job);
  remove_all_but(job, {});
  const std::lock_guard lock(mutex_);
  files_.erase(job);
}

void JobStore::remove_all_but(const std::string& job, const Files& needed) {
  std::unique_lock lock(mutex_);
  const Files written = std::exchange(files_[job], needed);
  lock.unlock();
  for (const std::string& file : written) {
    if (!needed.contains(file)) storage_.remove(folder_ + "/" + file);
  }
}

void JobStore::write(const std::string& file, std::string_view body) {
  ByteWriter head;
  head.write(magic);
  head.write_fixed(job_record_format_version);
  head.write_fixed(checksum(body));
  const std::string path = folder_ + "/" + file;
  try {
    const std::unique_ptr<WritableFile> out = storage_.create(path);
    out->append(head.view());
    out->append(body);
    out->sync();
  } catch (const Error&) {
    storage_.remove(path);  // The Coordinator has not heard of it, and the next try has another name.
    throw;
  }
}

std::string JobStore::read_body(const std::string& file) {
  const std::string path = folder_ + "/" + file;
  if (file.find('/') != std::string::npos) throw_damaged(path, "it lies outside the storage folder");
  const std::string bytes = storage_.read_all(path);
  constexpr std::size_t head_size = magic.size() + sizeof(std::uint32_t) + sizeof(std::uint64_t);
  if (bytes.size() < head_size || !bytes.starts_with(magic)) throw_damaged(path, "it is not a job's file");
  ByteReader in(std::string_view(bytes).substr(magic.size()));
  if (const auto version = in.read_fixed<std::uint32_t>(); version > job_record_format_version) {
    throw_permanent(
        fmt::format("{} has format {}, and this Weir reads up to {}", path, version, job_record_format_version));
  }
  if (const auto expected = in.read_fixed<std::uint64_t>(); expected != checksum(in.rest())) {
    throw_damaged(path, "it is cut short or its checksum is wrong");
  }
  return std::string(in.rest());
}

}  // namespace weir

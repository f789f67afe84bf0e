// The SpillStore on LMDB. Every transaction ends within the call that began it, since actors move between threads.
#include <cerrno>
#include <cstdlib>

#include <lmdb.h>
#include <unistd.h>

#include "weir/core/descriptor.hpp"
#include "weir/core/error.hpp"
#include "weir/core/storage.hpp"
#include "weir/state/spill_store.hpp"

namespace weir {
namespace {

using Transaction = std::unique_ptr<MDB_txn, decltype(&mdb_txn_abort)>;

MDB_val to_lmdb(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }
std::string_view from_lmdb(const MDB_val& bytes) { return {static_cast<const char*>(bytes.mv_data), bytes.mv_size}; }

class LmdbStore final : public SpillStore {
 public:
  explicit LmdbStore(std::string folder) : folder_(std::move(folder)) {
    local_storage().create_folders(folder_);
    std::string path = folder_ + "/spill-XXXXXX";
    const Descriptor file(::mkstemp(path.data()));
    if (file.get() < 0) throw_system("create a file in " + folder_, errno);
    MDB_env* environment = nullptr;
    check(mdb_env_create(&environment));
    environment_.reset(environment);
    check(mdb_env_set_mapsize(environment, map_size_));
    // Without MDB_WRITEMAP a full disk is an error instead of a SIGBUS.
    const int opened =
        mdb_env_open(environment, path.c_str(), MDB_NOSUBDIR | MDB_NOSYNC | MDB_NOLOCK | MDB_NOMEMINIT, 0600);
    ::unlink(path.c_str());
    check(opened);
    Transaction transaction = begin(0);
    check(mdb_dbi_open(transaction.get(), nullptr, 0, &database_));
    check(mdb_txn_commit(transaction.release()));
  }

  void get(std::span<const std::string_view> keys, FunctionRef<void(std::size_t, std::string_view)> found) override {
    const Transaction transaction = begin(MDB_RDONLY);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      MDB_val key = to_lmdb(keys[i]);
      MDB_val value{};
      if (was_found(mdb_get(transaction.get(), database_, &key, &value))) found(i, from_lmdb(value));
    }
  }

  std::int64_t apply(std::span<const Change> changes) override {
    const std::int64_t before = count();
    int status = 0;
    while ((status = try_to_apply(changes)) == MDB_MAP_FULL) {
      map_size_ *= 2;
      check(mdb_env_set_mapsize(environment_.get(), map_size_));
    }
    check(status);
    return count() - before;
  }

  void scan(std::string_view from, FunctionRef<bool(std::string_view, std::string_view)> visit) override {
    const Transaction transaction = begin(MDB_RDONLY);
    MDB_cursor* cursor = nullptr;
    check(mdb_cursor_open(transaction.get(), database_, &cursor));
    const std::unique_ptr<MDB_cursor, decltype(&mdb_cursor_close)> closer(cursor, mdb_cursor_close);
    MDB_val key = to_lmdb(from);
    MDB_val value{};
    for (MDB_cursor_op step = MDB_SET_RANGE; was_found(mdb_cursor_get(cursor, &key, &value, step)); step = MDB_NEXT) {
      if (!visit(from_lmdb(key), from_lmdb(value))) return;
    }
  }

 private:
  int try_to_apply(std::span<const Change> changes) {
    Transaction transaction = begin(0);
    for (const Change& change : changes) {
      MDB_val key = to_lmdb(change.key);
      MDB_val value = to_lmdb(change.value.value_or(std::string_view()));
      const int status = change.value ? mdb_put(transaction.get(), database_, &key, &value, 0)
                                      : mdb_del(transaction.get(), database_, &key, nullptr);
      if (status != 0 && status != MDB_NOTFOUND) return status;
    }
    return mdb_txn_commit(transaction.release());
  }

  std::int64_t count() const {
    MDB_stat statistics{};
    check(mdb_env_stat(environment_.get(), &statistics));
    return static_cast<std::int64_t>(statistics.ms_entries);
  }

  Transaction begin(unsigned flags) const {
    MDB_txn* transaction = nullptr;
    check(mdb_txn_begin(environment_.get(), nullptr, flags, &transaction));
    return {transaction, mdb_txn_abort};
  }

  bool was_found(int status) const {
    if (status != MDB_NOTFOUND) check(status);
    return status == 0;
  }

  void check(int status) const {
    if (status == 0) return;
    // LMDB reports a write that a full disk cut short as EIO.
    const bool may_be_full = status == EIO || status == ENOSPC || status == EFBIG;
    throw_permanent("cannot spill state to " + folder_ + ": " + mdb_strerror(status) +
                    (may_be_full ? "; if that disk is full, free it or set io.tmp.dirs" : ""));
  }

  std::string folder_;
  std::size_t map_size_ = std::size_t{16} << 20U;
  std::unique_ptr<MDB_env, decltype(&mdb_env_close)> environment_{nullptr, mdb_env_close};
  MDB_dbi database_ = 0;
};

}  // namespace

std::unique_ptr<SpillStore> make_lmdb_store(const std::string& folder) { return std::make_unique<LmdbStore>(folder); }

}  // namespace weir

#include "weir/state/folder_fence.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

#include <fmt/core.h>

#include "weir/core/error.hpp"
#include "weir/core/object_store.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

// A fence is named .attempt-gGENERATION.RANDOM-TERM-JOB, with numbers in hexadecimal.
constexpr std::string_view prefix = ".attempt-g";

struct Found {
  std::string path;
  std::uint64_t generation = 0;
  FenceHolder holder;
};

std::vector<Found> list_fences(Storage& storage, const std::string& folder) {
  std::vector<Found> fences;
  for (const FileInfo& entry : storage.list(folder)) {
    const std::string& name = entry.name;
    const std::size_t term = name.find('-', prefix.size());
    if (!name.starts_with(prefix) || term == std::string::npos) continue;
    Found& fence = fences.emplace_back(Found{folder + "/" + name});
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), fence.generation, 16);
    std::from_chars(name.data() + term + 1, name.data() + name.size(), fence.holder.term, 16);
    fence.holder.job = name.substr(name.rfind('-') + 1);
  }
  return fences;
}

/// A store that ignored conditions would let a stale attempt replace a later checkpoint.
void create_checking_conditions(ObjectStore& store, const std::string& path) {
  const std::string wrong_tag = '"' + std::string(32, '0') + '"';
  store.create(path)->sync();
  // Only If-Match is tried on the fence, since the other would bring it back after a rival has removed it.
  if (!store.replace_if(path, wrong_tag, "refused")) return;
  store.remove(path);
  throw_permanent("the store of " + path.substr(0, path.rfind('/')) +
                  " ignores conditional writes (If-Match), so it cannot hold checkpoints safely; "
                  "set execution.checkpointing.dir to another place");
}

}  // namespace

Fence take_fence(Environment& environment, const std::string& folder, const FenceHolder& holder) {
  Storage& storage = environment.storage();
  for (std::vector<Found> others = list_fences(storage, folder);;) {
    std::uint64_t generation = 1;
    for (const Found& other : others) {
      if (other.holder.job == holder.job && other.holder.term > holder.term) {
        throw_permanent("a later leader has taken over the checkpoints in " + folder);
      }
      generation = std::max(generation, other.generation + 1);
    }
    Fence fence{fmt::format("g{:08x}.{}", generation, format_id(environment.random()).substr(0, 8))};
    fence.path = fmt::format("{}/.attempt-{}-{:x}-{}", folder, fence.attempt, holder.term, holder.job);
    ObjectStore* const store = storage.object_store(folder);
    store != nullptr ? create_checking_conditions(*store, fence.path) : storage.create_folders(fence.path);

    // Of two that come at once, at least one sees the other here.
    others = list_fences(storage, folder);
    std::erase_if(others, [&](const Found& other) { return other.path == fence.path; });
    if (std::ranges::all_of(others, [&](const Found& other) { return other.generation < generation; })) {
      // After the listing: if the term still goes on, none of those fences is a later leader's.
      const auto is_foreign = [&](const Found& other) { return other.holder.job != holder.job; };
      if (holder.confirm_term && std::ranges::any_of(others, is_foreign)) holder.confirm_term();
      for (const Found& other : others) storage.remove_all(other.path);
      return fence;
    }
    storage.remove(fence.path);
  }
}

void check_fence(Storage& storage, const Fence& fence) {
  if (storage.stat(fence.path)) return;
  throw_permanent("another run has taken over the checkpoints in " + fence.path.substr(0, fence.path.rfind('/')) +
                  ", or the folder was removed");
}

}  // namespace weir

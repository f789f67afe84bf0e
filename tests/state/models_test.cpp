// Random operations on each state structure against a standard container, through spills, crashes and rescales.
#include <map>
#include <set>

#include "tests/state/stores.hpp"
#include "weir/state/paged_list.hpp"
#include "weir/state/paged_map.hpp"
#include "weir/state/serial_numbers.hpp"
#include "weir/state/sorter.hpp"
#include "weir/state/timers.hpp"

namespace weir::test {
namespace {

/// The seed also picks the budget and the spill store.
template <class States>
void for_each_seed(FunctionRef<void(Dice&, Stores<States>&)> check) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    const TemporaryFolder scratch;
    Dice dice(seed);
    Disk disk(seed);
    const std::size_t budget = std::array{tiny_budget, 8 * tiny_budget, ample_budget}[seed % 3];
    Stores<States> stores(disk, budget, 1 + dice.below(2U),
                          [&] { return seed % 2 == 0 ? make_lmdb_store(scratch.path()) : make_memory_spill_store(); });
    check(dice, stores);
  }
}

struct Tables {
  explicit Tables(StateRegistry& registry) : family(registry.tables("texts", type_of<std::string>())) {}
  TableFamily& family;
};

using TableModel = std::map<std::tuple<std::int64_t, std::string, std::int64_t>, std::string>;

TableModel contents(Stores<Tables>& stores) {
  TableModel all;
  std::size_t visits = 0;
  for (std::size_t subtask = 0; subtask < stores.parallelism(); ++subtask) {
    for (const auto& [space, table] : stores[subtask].family.tables()) {
      Table::Scan scan(*table);
      for (Table::Chunk chunk; !(chunk = scan.next(7)).addresses.empty(); stores.make_room()) {
        for (std::size_t i = 0; i < chunk.addresses.size(); ++i, ++visits) {
          all[{space, std::string(chunk.addresses[i].key.bytes()), chunk.addresses[i].sub}] =
              chunk.values->as<std::string>()[chunk.first_value + i];
        }
      }
    }
  }
  REQUIRE(visits == all.size());
  return all;
}

std::uint64_t stored_entries(const Manifest& manifest) {
  std::uint64_t entries = 0;
  for (const TaskSnapshot& task : manifest.tasks) {
    for (const TableInfo& table : task.tables) entries += table.entries;
  }
  return entries;
}

TEST_CASE("tables hold what a map holds") {
  for_each_seed<Tables>([](Dice& dice, Stores<Tables>& stores) {
    TableModel model;
    TableModel saved;
    for (int step = 0; step < 6000; ++step) {
      const std::int64_t space = dice.one_in(4) ? dice.below(3) : 0;
      const std::string key = key_text(dice.below(150));
      const std::int64_t sub = dice.below(3) - 1;
      Table& table = stores.owner_of(key).family.at(space);
      if (dice.one_in(5)) table.prefetch(std::array{key_of(key)});
      const bool is_emptying = step / 1500 % 2 == 1;
      if (dice.below(10) < (is_emptying ? 1 : 6)) {
        const std::string more(dice.below(dice.one_in(20) ? 400U : 9U), static_cast<char>('a' + step % 26));
        table.value<std::string>(table.change(key_of(key), sub)) += more;
        model[{space, key, sub}] += more;
      } else if (const Slot slot = table.find(key_of(key), sub); slot == no_slot) {
        REQUIRE(!model.contains({space, key, sub}));
      } else if (dice.one_in(4)) {
        table.touch(slot);
        REQUIRE((table.value<std::string>(slot) += '!') == (model[{space, key, sub}] += '!'));
      } else {
        table.erase(slot);
        REQUIRE(model.erase({space, key, sub}) == 1);
      }
      if (dice.one_in(700)) {
        for (std::size_t subtask = 0; subtask < stores.parallelism(); ++subtask) stores[subtask].family.drop(space);
        std::erase_if(model, [&](const auto& entry) { return std::get<0>(entry.first) == space; });
      }
      stores.disturb(dice, model, saved);
      REQUIRE(stored_entries(stores.latest()) == saved.size());
      if (step % 250 == 0) REQUIRE(contents(stores) == model);
    }
  });
}

struct Lists {
  explicit Lists(StateRegistry& registry) : lists(registry.table("lists", type_of<PagedList<int>::Page>())) {}
  PagedList<int> lists;
};

TEST_CASE("paged lists hold what vectors hold") {
  for_each_seed<Lists>([](Dice& dice, Stores<Lists>& stores) {
    std::map<std::pair<std::string, int>, std::vector<int>> model;
    auto saved = model;
    for (int step = 0; step < 1500; ++step) {
      const std::string key = key_text(dice.below(8));
      const int list = dice.below(3) - 1;
      std::vector<int>& expected = model[{key, list}];
      const PagedList<int>& lists = stores.owner_of(key).lists;
      if (dice.one_in(25)) {
        REQUIRE(lists.take(key_of(key), list) == std::exchange(expected, {}));
      } else if (dice.one_in(25)) {
        lists.clear(key_of(key), list);
        expected.clear();
      } else if (dice.one_in(4)) {
        std::vector<int> items;
        lists.for_each(key_of(key), list, [&](int item) { items.push_back(item); });
        REQUIRE(items == expected);
      } else {
        for (int left = dice.below(32); left > 0; --left)
          lists.append(key_of(key), list, expected.emplace_back(dice.below(1000)));
      }
      stores.disturb(dice, model, saved);
    }
  });
}

struct Maps {
  explicit Maps(StateRegistry& registry) : maps(registry.table("maps", type_of<PagedMap<int, int>::Page>())) {}
  PagedMap<int, int> maps;
};

TEST_CASE("paged maps hold what ordered maps hold") {
  using Entries = std::vector<std::pair<int, int>>;
  for_each_seed<Maps>([](Dice& dice, Stores<Maps>& stores) {
    std::map<std::string, std::map<int, int>> model;
    auto saved = model;
    for (int step = 0; step < 1000; ++step) {
      const std::string owner = key_text(dice.below(8));
      const Key key = key_of(owner);
      std::map<int, int>& expected = model[owner];
      const PagedMap<int, int>& maps = stores[subtask_of_group(key.group(), stores.parallelism())].maps;
      const int from = dice.below(500);
      if (dice.one_in(80)) {
        maps.clear(key);
        expected.clear();
      } else if (dice.one_in(5)) {
        for (int i = from - dice.below(300); i < from + 50; ++i) {
          maps.erase(key, i);
          expected.erase(i);
        }
      } else {
        for (int left = dice.below(40); left > 0; --left) {
          const int i = dice.below(500);
          maps.change(key, i) += step;
          expected[i] += step;
        }
      }
      const int* found = maps.find(key, from);
      REQUIRE((found != nullptr ? *found : -1) == (expected.contains(from) ? expected[from] : -1));
      const auto* first = maps.first(key);
      REQUIRE((first != nullptr ? first->first : -1) == (expected.empty() ? -1 : expected.begin()->first));
      Entries scanned;
      maps.scan(key, &from, [&](const auto& entry) { return scanned.push_back(entry), true; });
      REQUIRE(scanned == Entries(expected.lower_bound(from), expected.end()));
      stores.disturb(dice, model, saved);
    }
  });
}

struct OwnTimers : Timers {
  explicit OwnTimers(StateRegistry& registry) : Timers(registry, "timers") {}
};

using TimerModel = std::set<std::pair<Timer, std::string>>;

void fire(Stores<OwnTimers>& stores, Timestamp until, TimerModel& model) {
  for (std::size_t subtask = 0; subtask < stores.parallelism(); ++subtask) {
    for (Timestamp previous = Timestamp::min();; stores.make_room()) {
      const std::optional<Timestamp> earliest = stores[subtask].earliest();
      const std::optional<Timers::Due> due = stores[subtask].pop(until);
      if (!due) break;
      REQUIRE((std::max(previous, earliest.value()) <= due->timer.time && due->timer.time <= until));
      REQUIRE(model.erase({due->timer, std::string(due->key.bytes())}) == 1);
      previous = due->timer.time;
    }
  }
  REQUIRE((model.empty() || model.begin()->first.time > until));
}

TEST_CASE("each timer fires once, in order, unless it is erased") {
  for_each_seed<OwnTimers>([](Dice& dice, Stores<OwnTimers>& stores) {
    TimerModel model;
    TimerModel saved;
    for (int step = 0; step < 2500; ++step) {
      if (dice.one_in(60)) {
        fire(stores, from_millis(step), model);
      } else if (const auto old = model.lower_bound({{from_millis(step + dice.below(1500))}, {}});
                 old != model.end() && dice.one_in(5)) {
        stores.owner_of(old->second).erase(key_of(old->second), old->first);
        model.erase(old);
      } else {
        const std::string key = key_text(dice.one_in(3) ? 1 : dice.below(600));
        const Timer timer{from_millis(step + dice.below(1500)), dice.below(2), dice.below(2)};
        stores.owner_of(key).set(key_of(key), timer);
        model.emplace(timer, key);
      }
      stores.disturb(dice, model, saved);
    }
    fire(stores, end_of_time, model);
  });
}

struct OwnSorter : Sorter {
  explicit OwnSorter(StateRegistry& registry) : Sorter(registry, "sorted", "text") {}
};

TEST_CASE("a sorter gives each subtask the entries of its groups, and those for all, in a stable order") {
  struct Entry {
    std::string order;
    std::uint16_t group;
    std::string payload;
  };
  for_each_seed<OwnSorter>([](Dice& dice, Stores<OwnSorter>& stores) {
    std::vector<Entry> model;
    std::size_t saved = 0;
    for (int step = 0; step < 3000; ++step) {
      // Orders differ within their first 16 bytes, after them, or only in length. Each has one group, since equal
      // entries of different subtasks have no order.
      const std::string order = std::string(dice.below(20U), '\0') + std::to_string(dice.below(20));
      const auto group = static_cast<std::uint16_t>(order.back() == '7' ? Sorter::every_group : key_of(order).group());
      const Entry& entry = model.emplace_back(Entry{order, group, std::to_string(step)});
      for (std::uint32_t subtask = 0; subtask < stores.parallelism(); ++subtask) {
        if (group == Sorter::every_group || subtask_of_group(group, stores.parallelism()) == subtask) {
          stores[subtask].add(entry.order, entry.payload, group);
        }
      }
      stores.make_room();
      if (dice.one_in(100)) {
        for (std::size_t subtask = 0; subtask < stores.parallelism(); ++subtask) stores[subtask].seal();
        stores.checkpoint();
        saved = model.size();
      } else if (dice.one_in(300)) {
        stores.crash(1 + dice.below(4U));
        model.resize(saved);
      }
    }
    std::ranges::stable_sort(model, {}, &Entry::order);
    for (std::uint32_t subtask = 0; subtask < stores.parallelism(); ++subtask) {
      for (const Entry& entry : model) {
        if (entry.group != Sorter::every_group && subtask_of_group(entry.group, stores.parallelism()) != subtask)
          continue;
        REQUIRE(stores[subtask].next().value() == entry.payload);
        REQUIRE(stores[subtask].order() == entry.order);
        stores.make_room();
      }
      REQUIRE(!stores[subtask].next());
      REQUIRE(stores[subtask].empty());
    }
  });
}

struct Scoped {
  explicit Scoped(StateRegistry& registry)
      : rules(registry.table("rules", type_of<int>(), Scope::broadcast)), serials(registry) {
    for (const Scope scope : {Scope::broadcast, Scope::overlapping, Scope::split, Scope::all, Scope::commits}) {
      lists[scope] = &registry.list("list " + std::to_string(lists.size()), type_of<std::uint32_t>(), scope);
    }
  }

  std::map<Scope, Column*> lists;
  Table& rules;
  SerialNumbers serials;
};

TEST_CASE("each scope deals its state out as it promises") {
  using Items = std::vector<std::uint32_t>;
  const std::uint32_t before = GENERATE(1, 2, 3, 5);
  const std::uint32_t after = GENERATE(1, 2, 3, 5);
  CAPTURE(before, after);
  Disk disk;
  Stores<Scoped> stores(disk, ample_budget, before);
  Items all;
  for (std::uint32_t old = 0; old < before; ++old) {
    for (const auto& [scope, list] : stores[old].lists)
      list->emplace<std::uint32_t>(scope == Scope::broadcast ? 99 : old);
    stores[old].rules.value<int>(stores[old].rules.change({})) = 7;
    for (std::uint32_t i = 0; i <= old; ++i) stores[old].serials.next();
    all.push_back(old);
  }
  stores.checkpoint();
  stores.crash(after);
  for (std::uint32_t subtask = 0; subtask < after; ++subtask) {
    Items overlapping;
    Items dealt;
    for (const std::uint32_t old : all) {
      if (old * after < (subtask + 1) * before && subtask * before < (old + 1) * after) overlapping.push_back(old);
      if (old % after == subtask) dealt.push_back(old);
    }
    Scoped& states = stores[subtask];
    const auto items = [&](Scope scope) { return rows_of<std::uint32_t>(*states.lists[scope]); };
    CHECK(items(Scope::broadcast) == Items{99});
    CHECK(items(Scope::overlapping) == overlapping);
    CHECK(items(Scope::split) == dealt);
    CHECK(items(Scope::all) == all);
    CHECK(items(Scope::commits) == (subtask == 0 ? all : Items{}));
    CHECK(states.rules.value<int>(states.rules.change({})) == 7);
    CHECK(states.serials.next() == overlapping.back() + 2);
  }
}

}  // namespace
}  // namespace weir::test

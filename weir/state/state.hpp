// How an operator declares its state. It does so in its constructor; restored contents are there when it is opened.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "weir/core/column.hpp"
#include "weir/state/manifest.hpp"
#include "weir/state/table.hpp"

namespace weir {

class StateStore;

/// The tables of one state. Most states have one; a sliced window has one for each slice.
class TableFamily {
 public:
  TableFamily(StateStore& store, const Type& type, bool checkpointed)
      : store_(store), type_(type), checkpointed_(checkpointed) {}

  /// Creates the table if it is not there.
  Table& at(std::int64_t space);
  /// Removes a table at once, with no trace in the log.
  void drop(std::int64_t space);

  const std::map<std::int64_t, std::unique_ptr<Table>>& tables() const { return tables_; }
  const Type& type() const { return type_; }

 private:
  friend class StateStore;

  StateStore& store_;
  const Type& type_;
  bool checkpointed_;
  std::map<std::int64_t, std::unique_ptr<Table>> tables_;
};

/// One operator's view of its subtask's state store.
class StateRegistry {
 public:
  /// `common` holds what all of the operator's states share: the owner, the key and the meaning.
  StateRegistry(StateStore& store, StateDescription common) : store_(&store), common_(std::move(common)) {}

  /// `meaning` adds to the operator's own. Throws a usage error if the operator has a state of that name already.
  TableFamily& tables(const std::string& name, const Type& type, Scope scope = Scope::keyed,
                      const std::string& meaning = {});
  Table& table(const std::string& name, const Type& type, Scope scope = Scope::keyed, const std::string& meaning = {}) {
    return tables(name, type, scope, meaning).at(0);
  }
  /// Tables that spill like the others but are not checkpointed, for what can be derived again.
  TableFamily& scratch(const Type& type);

  /// A few items that are stored whole in each checkpoint.
  Column& list(const std::string& name, const Type& type, Scope scope, const std::string& meaning = {});
  /// Receives the restored items of a list that another operator with the same owner name keeps.
  const Column& restored_list(const std::string& name, const Type& type, Scope scope);

  /// The memory of the whole store. A buffer outside the tables takes a small part of it.
  std::size_t memory_budget() const;
  GroupRange groups() const;
  /// The checkpoint that the job started from, or 0.
  std::uint64_t restored_checkpoint() const;
  /// Spills if memory is short. Only for long work that holds no slot, such as in an operator's open().
  void make_room();

 private:
  StateDescription describe(const std::string& name, const Type& type, Scope scope, const std::string& meaning) const;

  StateStore* store_;
  StateDescription common_;
};

}  // namespace weir

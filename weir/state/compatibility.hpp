// Decides which stored state an edited job can use. State is found by its operator's name and its own.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "weir/state/manifest.hpp"

namespace weir {

/// The same state, with the same meaning and a value that can be read.
bool can_restore(const StateDescription& stored, const StateDescription& wanted);

struct StateOutcome {
  enum class Kind : std::uint8_t {
    kept,
    added,    // the job has it and the checkpoint does not: it starts empty
    dropped,  // some or all of what is stored would be lost
    unsure,   // it would go to an operator that only its position identifies, in a job that has changed
  };

  Kind kind;
  std::string name;    // "OPERATOR: STATE"
  std::string reason;  // for dropped and unsure; for kept, what could not be checked
};

struct OperatorFacts {
  bool is_named = false;     // by the user
  std::string code;          // how the job's own code shapes its state, such as "its key is a function"
  bool can_be_named = true;  // not if SQL or the Table API has made it
};

/// What is known of the job that restores, and is not stored.
struct JobFacts {
  std::map<std::string, OperatorFacts> operators;
  bool batch_mode = false;
};

/// What restoring `manifest` into a job with these states would do. State that holds nothing cannot be dropped.
std::vector<StateOutcome> compare_state(const Manifest& manifest, std::span<const StateDescription> declared,
                                        bool job_has_changed, const JobFacts& job = {});

}  // namespace weir

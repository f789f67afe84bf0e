// `weir run`; docs/cli.md describes it.
#pragma once

#include <memory>

#include "weir/core/function_ref.hpp"
#include "weir/node/command.hpp"
#include "weir/node/loaded_job.hpp"

namespace weir {

std::unique_ptr<Command> make_run_command();

/// Runs a job that will never be resumed, such as a statement of the shell: it adds to earlier output, and leaves a
/// checkpoint only if that may hold the only copy of some records. Returns the exit status.
int run_once(const LoadedJob& job);

/// What `work` returns. If it throws, the error is logged and decides the status.
int exit_status_of(FunctionRef<int()> work);

}  // namespace weir

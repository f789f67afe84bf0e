// How a shared library offers its job to the `weir` binary.
#pragma once

#include "weir/version.hpp"

namespace weir {

class Job;

struct JobEntry {
  const char* weir_version;  // a job runs only on the version whose headers it was compiled with
  void (*build)(Job&);
};

inline constexpr const char* job_entry_symbol = "weir_job_entry";

}  // namespace weir

/// Defines the library's job. The body only describes it, and may run several times and on several machines.
#define WEIR_JOB(job)                                                                                               \
  static void weir_build_job(::weir::Job&);                                                                         \
  extern "C" [[gnu::visibility("default")]] const ::weir::JobEntry weir_job_entry{::weir::version, weir_build_job}; \
  static void weir_build_job(::weir::Job& job)  // NOLINT(bugprone-macro-parentheses): it is a parameter's name

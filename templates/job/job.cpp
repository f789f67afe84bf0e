// Finds overheating machines. It reads CSV from --input, and writes JSON to the folder --output or prints it.
#include "job.hpp"

WEIR_JOB(job) {
  const auto minutes = hot_minutes(job.read(weir::csv_files<Reading>(job.arg("input"))));
  const auto output = job.optional_arg("output");
  output ? minutes.write(weir::json_files(*output)) : minutes.write(weir::print());
}

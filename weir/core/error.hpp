// The one exception type that Weir throws. Its kind says whether trying again can help.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace weir {

enum class ErrorKind : std::uint8_t {
  usage,      // a wrong option, argument or job: nothing has run
  permanent,  // would only repeat, such as a bad record or a damaged checkpoint: the job fails at once
  transient,  // may pass, such as a disk error: the job restarts from its checkpoint
  user_code,  // any other exception out of an operator: the job restarts, unless it keeps repeating
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

[[noreturn]] void throw_usage(const std::string& message);
[[noreturn]] void throw_permanent(const std::string& message);
/// Throws "cannot ACTION: REASON" for an errno value. A missing or forbidden path and a full disk are permanent.
[[noreturn]] void throw_system(const std::string& action, int error_number);

/// The exception being handled as an Error, with `context` and a colon before its message unless it is empty.
Error current_error(const std::string& context = {});

}  // namespace weir

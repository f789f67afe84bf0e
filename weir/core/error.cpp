#include "weir/core/error.hpp"

#include <cerrno>
#include <system_error>

namespace weir {

void throw_usage(const std::string& message) { throw Error(ErrorKind::usage, message); }

void throw_permanent(const std::string& message) { throw Error(ErrorKind::permanent, message); }

void throw_system(const std::string& action, int error_number) {
  const bool permanent = error_number == ENOENT || error_number == EACCES || error_number == EPERM ||
                         error_number == ENOTDIR || error_number == EISDIR || error_number == EROFS ||
                         error_number == ENAMETOOLONG || error_number == EPIPE || error_number == ENOSPC ||
                         error_number == EDQUOT || error_number == EFBIG;
  throw Error(permanent ? ErrorKind::permanent : ErrorKind::transient,
              "cannot " + action + ": " + std::generic_category().message(error_number));
}

Error current_error(const std::string& context) {
  const std::string prefix = context.empty() ? "" : context + ": ";
  try {
    throw;
  } catch (const Error& error) {
    return {error.kind(), prefix + error.what()};
  } catch (const std::exception& error) {
    return {ErrorKind::user_code, prefix + error.what()};
  } catch (const char* text) {
    return {ErrorKind::user_code, prefix + text};
  } catch (const std::string& text) {
    return {ErrorKind::user_code, prefix + text};
  } catch (...) {
    return {ErrorKind::user_code, prefix + "an exception that is not a std::exception"};
  }
}

}  // namespace weir

// Turns the properties that a job gives, in the spelling of the Java client or of librdkafka, into librdkafka's.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace weir::kafka {

using Properties = std::map<std::string, std::string>;

enum class Role : std::uint8_t { consumer, producer };

struct NativeProperties {
  Properties values;
  /// A PKCS12 file of authorities, which librdkafka cannot read by itself.
  std::string trust_store;
  std::string trust_store_password;
};

/// Leaves out what is for the other role or means nothing here. Throws a usage error that names a property which
/// cannot be honoured, and never shows a secret. It opens no file; librdkafka judges the names that it passes on.
NativeProperties translate(const Properties& given, Role role);

}  // namespace weir::kafka

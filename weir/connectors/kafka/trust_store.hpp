// Reads the authorities in a PKCS12 trust store, as Java's keytool writes one.
#pragma once

#include <string>

namespace weir::kafka {

/// Its certificates as PEM. Throws a permanent error if it cannot be read or has none.
std::string read_trust_store(const std::string& path, const std::string& password);

}  // namespace weir::kafka

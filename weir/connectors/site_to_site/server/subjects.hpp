// Compares the subjects of certificates, as people and programs write them.
#pragma once

#include <string_view>

namespace weir::site_to_site::server {

/// Spaces around the parts, the case of their keys, quoting, and which end comes first make no difference.
bool is_same_subject(std::string_view one, std::string_view other);

}  // namespace weir::site_to_site::server

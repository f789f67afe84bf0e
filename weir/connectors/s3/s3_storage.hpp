// Amazon S3, and the stores that speak its protocol. Paths are s3://BUCKET/KEY; docs/s3.md has the options.
#pragma once

#include <memory>

#include "weir/connectors/remote/patience.hpp"
#include "weir/core/object_store.hpp"
#include "weir/core/settings.hpp"

namespace weir {

/// Sends nothing yet. Its files must not outlive it.
std::unique_ptr<ObjectStore> make_s3_storage(const StoreOptions& options, remote::Patience& patience);

}  // namespace weir

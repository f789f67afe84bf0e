// This program in a form that runs on another Linux, whatever libraries that has.
#pragma once

#include "weir/node/yarn/shipment.hpp"

namespace weir::yarn {

/// Adds `weir`, and under `lib` every library that it may load, down to the C library and its loader.
///
/// The copy of the binary names that loader by a path that starts at a container's working folder. Running the loader
/// as a program would not do: /proc/self/exe, from which a node starts its workers, would then be the loader.
void add_portable_weir(Shipment& shipment);

}  // namespace weir::yarn

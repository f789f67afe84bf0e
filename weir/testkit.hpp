// Everything that a test of a job needs. Link Weir::testkit; docs/testing.md is the manual.
#pragma once

#include "weir/testkit/harness.hpp"
#include "weir/testkit/simulator.hpp"
#include "weir/weir.hpp"

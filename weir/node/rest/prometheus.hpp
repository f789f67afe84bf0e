// A cluster's figures in Prometheus's text format. docs/monitoring.md lists them.
#pragma once

#include <string>

#include "weir/cluster/control.hpp"

namespace weir {

inline constexpr const char* prometheus_type = "text/plain; version=0.0.4; charset=utf-8";

/// `cluster` is null on a node that does not lead, so that scraping every node counts each job once.
std::string prometheus_text(const ClusterView* cluster);

}  // namespace weir

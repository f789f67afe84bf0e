// Everything that a job needs. docs/tutorial.md is the place to start.
#pragma once

#include "weir/connectors/basic/collection.hpp"
#include "weir/connectors/basic/discard.hpp"
#include "weir/connectors/basic/generator.hpp"
#include "weir/connectors/basic/print.hpp"
#include "weir/connectors/basic/sequence.hpp"
#include "weir/connectors/files/file_sink.hpp"
#include "weir/connectors/files/file_source.hpp"
#include "weir/connectors/kafka/kafka.hpp"
#include "weir/connectors/postgres/postgres.hpp"
#include "weir/connectors/site_to_site/site_to_site.hpp"
#include "weir/connectors/socket/socket_source.hpp"
#include "weir/core/log.hpp"
#include "weir/core/metrics.hpp"
#include "weir/operators/api/job.hpp"

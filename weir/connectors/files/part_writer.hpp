// One subtask's side of a file sink: it encodes records into hidden files and prepares them at barriers.
#pragma once

#include <memory>
#include <string>

#include "weir/connectors/files/file_sink.hpp"

namespace weir {

/// `options.folder` is absolute. The writer holds no file open between blocks, and its buffers share one budget, so
/// neither descriptors nor buffers grow with the number of partitions.
std::unique_ptr<SinkWriter> make_part_writer(const SinkContext& context, FileSinkOptions options,
                                             std::unique_ptr<Encoder> encoder, std::string extension);

}  // namespace weir

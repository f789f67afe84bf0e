// Writes one table of the SQL benchmarks.
#include <iostream>

#include "table_files.hpp"

int main(int argc, char** argv) try {
  using namespace weir::bench;
  if (argc != 8) {
    std::cerr << "usage: " << argv[0] << " TABLE csv|json EVENTS EVENTS_PER_SECOND PARTS SEED FOLDER\n";
    return 2;
  }
  const Options options{
      argv[1], argv[2], std::stoll(argv[3]), std::stoll(argv[4]), std::stoi(argv[5]), std::stoull(argv[6]), argv[7]};
  PartFiles files(options.folder, options.format, options.parts, options.seed);
  write_auction_table(options, files);
  write_shop_table(options, files);
  files.close();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}

// Writes one table of the SQL benchmarks.
#include <iostream>

#include "table_files.hpp"

namespace weir::bench {
namespace {

/// Wide rows: a hundred answers, of which every fourth is text.
void write_survey_table(const Options& options, PartFiles& files) {
  Random random(options.seed);
  for (int64_t event = 0; options.table == "survey" && event < options.events; ++event) {
    Line line(options.format == "json");
    for (int answer = 0; answer < 100; ++answer) {
      const std::string name = "a" + std::to_string(answer);
      answer % 4 == 3 ? line.text(name.c_str(), random.letters(1, 2))
                      : line.number(name.c_str(), random.between(0, 99'999));
    }
    files.add(options.millis_of(event), line.time("ts", options.millis_of(event)).finish());
  }
}

}  // namespace
}  // namespace weir::bench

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
  write_survey_table(options, files);
  files.close();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}

// Prints the word count's input: lines of 12 words, drawn Zipf-like from a fixed list of 100,000.
#include <iostream>
#include <string>
#include <vector>

#include "random.hpp"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " BYTES SEED\n";
    return 2;
  }
  std::vector<std::string> vocabulary(100'000);
  weir::bench::Random spelling(0);
  for (std::string& word : vocabulary) word = spelling.letters(2, 9);

  weir::bench::Random random(std::stoull(argv[2]));
  for (int64_t left = std::stoll(argv[1]); left > 0;) {
    std::string line;
    for (int word = 0; word < 12; ++word) line.append(vocabulary[random.rank(vocabulary.size())]).push_back(' ');
    line.back() = '\n';
    std::cout << line;
    left -= std::ssize(line);
  }
  return std::cout.flush() ? 0 : 1;
}

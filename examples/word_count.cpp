// Counts the words in text files, or in standard input.
//
//   weir run word_count.so -- --input PATH [--output DIR]
#include <weir/weir.hpp>

struct WordCount {
  std::string word;
  std::int64_t count;
};
WEIR_RECORD(WordCount, word, count)

static void split_words(const std::string& line, weir::Collector<std::string>& words) {
  const auto is_space = [](char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); };
  for (auto end = line.begin(); end != line.end();) {
    const auto begin = std::find_if_not(end, line.end(), is_space);
    end = std::find_if(begin, line.end(), is_space);
    if (begin != end) words.emplace(begin, end);
  }
}

WEIR_JOB(job) {
  const auto counts = job.read(weir::text_lines(job.arg("input")))
                          .flat_map(split_words)
                          .group_by([](const std::string& word) -> const std::string& { return word; })
                          .aggregate(weir::count())
                          .map([](auto group) {
                            return WordCount{std::move(group.key), group.value};
                          });

  const auto output = job.optional_arg("output");
  output ? counts.write(weir::json_files(*output)) : counts.write(weir::print());
}

// The tables of a web shop. Every round of 1,000 events is one exchange rate, 299 payments and 700 clicks.
#include "table_files.hpp"

namespace weir::bench {
namespace {

constexpr std::array currencies{"EUR", "USD", "GBP", "JPY", "CHF", "SEK", "PLN", "BRL"};

class Shop {
 public:
  explicit Shop(const Options& options)
      : options_(options), random_(options.seed * 256 + static_cast<uint8_t>(options.table[0])) {
    for (int page = 0; page < 50'000; ++page)
      pages_.push_back("/" + random_.letters(4, 10) + "/" + random_.letters(8, 40));
  }

  std::string click(int64_t event) {
    const int64_t visitor = pick_visitor(event);
    std::string details = R"({"device": ")" + random_.one_of({"phone", "phone", "desktop", "tablet"});
    details += R"(", "screen": {"width": )" + std::to_string(random_.between(320, 2560));
    details += R"(}, "campaign": "c)" + std::to_string(random_.rank(200)) + "\"}";
    return Line(options_.format == "json")
        .number("visitor", visitor)
        .text("visit", visit_of(visitor, event))
        .text("page", pages_[random_.rank(pages_.size())])
        .text("country", random_.one_of({"DE", "FR", "US", "US", "BR", "JP", "SE", "PL", "GB", "IN"}))
        .number("load_ms", random_.log_uniform(20, 8000))
        .quoted("details", details)
        .time("ts", options_.millis_of(event))
        .finish();
  }

  std::string payment(int64_t event) {
    std::string items = "sku" + std::to_string(random_.rank(20'000));
    while (random_.percent(60)) items += ";sku" + std::to_string(random_.rank(20'000));
    return Line(options_.format == "json")
        .number("id", event)
        .number("visitor", pick_visitor(event))
        .cents("amount", random_.log_uniform(100, 500'000))
        .text("currency", currencies.at(random_.rank(currencies.size())))
        .text("items", items)
        .time("ts", options_.millis_of(event))
        .finish();
  }

  std::string rate(int64_t event) {
    return Line(options_.format == "json")
        .text("currency", currencies.at(static_cast<size_t>(event / 1000) % currencies.size()))
        .cents("euros", random_.between(1, 200))
        .time("ts", options_.millis_of(event))
        .finish();
  }

 private:
  /// Visitors come and go: 20,000 are active at a time, and a new one arrives with every tenth event.
  int64_t pick_visitor(int64_t event) { return event / 10 + random_.between(0, 19'999); }

  /// A UUID, which lasts for 100,000 events.
  static std::string visit_of(int64_t visitor, int64_t event) {
    Random digits(static_cast<uint64_t>(visitor * 1'000'003 + (event + visitor * 7919) / 100'000));
    std::string text = "xxxxxxxx-xxxx-4xxx-axxx-xxxxxxxxxxxx";
    for (char& letter : text) letter = letter == 'x' ? "0123456789abcdef"[digits.between(0, 15)] : letter;
    return text;
  }

  const Options& options_;
  Random random_;
  std::vector<std::string> pages_;
};

}  // namespace

void write_shop_table(const Options& options, PartFiles& files) {
  Shop shop(options);
  for (int64_t event = 0; event < options.events; ++event) {
    const bool is_rate = event % 1000 == 0;
    const bool is_payment = event % 10 < 3;
    if (options.table != (is_rate ? "rate" : is_payment ? "payment" : "click")) continue;
    files.add(options.millis_of(event), is_rate      ? shop.rate(event)
                                        : is_payment ? shop.payment(event)
                                                     : shop.click(event));
  }
}

}  // namespace weir::bench

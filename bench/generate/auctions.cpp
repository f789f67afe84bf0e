// Writes one table of a Nexmark-shaped auction stream. Every round of 50 events is 1 person, 3 auctions, 46 bids.
#include <algorithm>

#include "table_files.hpp"

namespace {

using namespace weir::bench;

constexpr int64_t round_events = 50, first_id = 1000, hot_run = 100, lead = 10;
constexpr int64_t active_people = 1000, open_auctions = 100, channel_count = 10000;

class Auctions {
 public:
  explicit Auctions(const Options& options)
      : options_(options), random_(options.seed * 256 + static_cast<uint8_t>(options.table[0])) {
    for (const char* name : {"Google", "Facebook", "Baidu", "Apple"}) channels_.push_back({name, url()});
    for (int64_t i = 0; i < channel_count; ++i) {
      Channel channel{"channel-" + std::to_string(i), url()};
      if (random_.percent(90)) channel.url += "&channel_id=" + std::to_string(random_.between(0, INT32_MAX));
      channels_.push_back(channel);
    }
  }

  std::string person(int64_t event) {
    Line row(options_.format == "json");
    std::string name =
        random_.one_of({"Ada", "Bruno", "Chen", "Dara", "Emil", "Farah", "Gus", "Hana", "Ivo", "Jun", "Kofi"});
    name += " " + random_.one_of({"Alvarez", "Brandt", "Costa", "Dubois", "Eze", "Fischer", "Gupta", "Haddad", "Ito"});
    std::string email = random_.letters(3, 6);
    email += "@" + random_.letters(3, 4) + ".example";
    std::string card = std::to_string(random_.between(1000, 9999));
    for (int group = 1; group < 4; ++group) card += " " + std::to_string(random_.between(1000, 9999));
    return row.number("id", first_id + event / round_events)
        .text("name", name)
        .text("email", email)
        .text("card", card)
        .text("city", random_.one_of({"Tucson", "Mesa", "San Diego", "Fresno", "Nampa", "Eugene", "Salem", "Tacoma",
                                      "Spokane", "Casper"}))
        .text("state", random_.one_of({"AZ", "CA", "ID", "OR", "WA", "WY"}))
        .time("ts", options_.millis_of(event))
        .text("extra", random_.letters(112, 168))
        .finish();
  }

  std::string auction(int64_t event) {
    Line row(options_.format == "json");
    int64_t opening = price();
    int64_t lifetime = random_.between(1, 2 * open_auctions * round_events / 3);  // in events
    return row.number("id", first_id + event / round_events * 3 + event % round_events - 1)
        .text("item", random_.letters(3, 19))
        .text("description", random_.letters(3, 99))
        .number("initial_bid", opening)
        .number("reserve", opening + price())
        .time("ts", options_.millis_of(event))
        .time("expires", options_.millis_of(event + lifetime) + 1)
        .number("seller", pick_id(event / round_events, active_people, 75, 0))
        .number("category", random_.between(10, 14))
        .text("extra", random_.letters(312, 468))
        .finish();
  }

  std::string bid(int64_t event) {
    Line row(options_.format == "json");
    const Channel& channel =
        channels_[random_.percent(50) ? random_.between(0, 3) : random_.between(4, channel_count + 3)];
    return row.number("auction", pick_id(event / round_events * 3 + 2, open_auctions, 50, 0))
        .number("bidder", pick_id(event / round_events, active_people, 75, 1))
        .number("price", price())
        .text("channel", channel.name)
        .text("url", channel.url)
        .time("ts", options_.millis_of(event))
        .text("extra", random_.letters(54, 81))
        .finish();
  }

 private:
  struct Channel {
    std::string name, url;
  };

  // The hot id, which moves on every 100 ids, or else a recent id, or one that is about to exist.
  int64_t pick_id(int64_t newest, int64_t recent, int hot_percent, int64_t hot_offset) {
    if (random_.percent(hot_percent)) return first_id + newest - newest % hot_run + hot_offset;
    return first_id + random_.between(std::max<int64_t>(0, newest - recent), newest + lead);
  }
  int64_t price() { return random_.log_uniform(1e2, 1e8); }
  std::string url() {
    std::string text = "https://auction.example/";
    for (int depth = 0; depth < 3; ++depth) text += random_.letters(3, 4) + "/";
    return text + "lot.html?source=1";
  }

  const Options& options_;
  Random random_;
  std::vector<Channel> channels_;
};

}  // namespace

void weir::bench::write_auction_table(const Options& options, PartFiles& files) {
  Auctions stream(options);
  for (int64_t event = 0; event < options.events; ++event) {
    const int64_t slot = event % round_events;
    if (options.table != (slot == 0 ? "person" : slot <= 3 ? "auction" : "bid")) continue;
    files.add(options.millis_of(event), slot == 0   ? stream.person(event)
                                        : slot <= 3 ? stream.auction(event)
                                                    : stream.bid(event));
  }
}

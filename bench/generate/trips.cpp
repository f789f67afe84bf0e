// Prints invented taxi trips of March 2019 as CSV: 14 columns, about 135 bytes a row, in no order of time.
#include <array>
#include <ctime>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "random.hpp"

namespace {

using weir::bench::Random;

constexpr std::string_view header =
    "pickup,dropoff,passengers,distance,fare,tip,tolls,total,color,payment,"
    "pickup_zone,dropoff_zone,pickup_borough,dropoff_borough\n";
constexpr int64_t month_start = 1'551'398'400;
constexpr int64_t month_seconds = int64_t{31} * 24 * 60 * 60;

struct Zone {
  std::string name;
  std::string borough;
};

/// The same zones for every seed, busiest first. One has neither name nor borough, as where a meter had no position.
std::vector<Zone> invent_zones() {
  constexpr std::array boroughs{"Manhattan", "Queens", "Brooklyn", "Bronx"};
  constexpr std::array landmarks{" Heights", " Park South", " Village", " Square North", " Hill East"};
  Random random(0);
  std::vector<Zone> zones(200);
  for (size_t rank = 0; Zone & zone : zones) {
    zone.name = random.letters(4, 9) + landmarks.at(random.rank(landmarks.size()));
    zone.name.front() += 'A' - 'a';
    zone.borough = boroughs.at(rank++ < 10 ? 0 : random.rank(boroughs.size()));
  }
  zones[30] = {};
  return zones;
}

std::string timestamp(std::time_t seconds) {
  std::tm fields{};
  std::array<char, 20> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", gmtime_r(&seconds, &fields))};
}

/// Spelt as data frames export numbers: 7.0, 1.6, 12.95.
std::string decimal(int64_t hundredths) {
  return std::to_string(hundredths / 100) + '.' +
         std::to_string(100 + hundredths % 100).substr(1, hundredths % 10 == 0 ? 1 : 2);
}

std::string invent_trip(Random& random, const std::vector<Zone>& zones) {
  const int64_t pickup = month_start + random.between(0, month_seconds - 1);
  const int64_t dropoff = pickup + random.between(120, 2400);
  const size_t passengers = 1 + random.rank(6);
  const int64_t distance = random.between(30, random.percent(85) ? 400 : 2000);
  const bool by_card = random.percent(72);
  const int64_t fare = 250 + distance / 20 * 50;
  const int64_t tip = by_card ? fare * random.between(10, 30) / 100 : 0;
  const int64_t tolls = random.percent(5) ? 576 : 0;
  const int64_t surcharges = 330;
  const char* color = random.percent(85) ? "yellow" : "green";
  const Zone& from = zones[random.rank(zones.size())];
  const Zone& to = zones[random.rank(zones.size())];

  std::string row;
  for (const std::string& field :
       {timestamp(pickup), timestamp(dropoff), std::to_string(passengers), decimal(distance), decimal(fare),
        decimal(tip), decimal(tolls), decimal(fare + tip + tolls + surcharges), std::string(color),
        std::string(by_card ? "credit card" : "cash"), from.name, to.name, from.borough, to.borough}) {
    row.append(field).push_back(',');
  }
  row.back() = '\n';
  return row;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " COUNT SEED\n";
    return 2;
  }
  const std::vector<Zone> zones = invent_zones();
  Random random(std::stoull(argv[2]));
  std::cout << header;
  for (int64_t left = std::stoll(argv[1]); left > 0; --left) std::cout << invent_trip(random, zones);
  return std::cout.flush() ? 0 : 1;
}

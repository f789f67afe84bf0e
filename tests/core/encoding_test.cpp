// Type descriptions, the binary encodings, and keys.
#include "weir/core/encoding.hpp"

#include <array>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "tests/core/fixtures.hpp"
#include "weir/core/key.hpp"

namespace weir::test {
namespace {

using namespace std::string_literals;

enum class Colour : std::uint8_t { red, green };

struct Padded {
  std::int8_t small = 0;
  std::int64_t large = 0;

  auto operator<=>(const Padded&) const = default;
};
WEIR_RECORD(Padded, small, large)

/// Draws from few values, extremes among them, so that equal prefixes are common.
void fill(const Type& type, void* object, std::mt19937_64& random) {
  if (type.kind == Kind::boolean) {
    *static_cast<bool*>(object) = random() % 2 == 0;
  } else if (type.kind == Kind::float32 || type.kind == Kind::float64) {
    const std::array<double, 8> values{-HUGE_VAL, -2.5, -1e-40, -0.0, 0.0, 1e-40, 3e30, HUGE_VAL};
    const double value = values.at(random() % values.size());
    const auto narrow = static_cast<float>(value);
    std::memcpy(object, type.size == 4 ? static_cast<const void*>(&narrow) : &value, type.size);
  } else if (is_fixed_width(type.kind)) {
    const std::uint64_t sign = std::uint64_t{1} << (8 * type.size - 1);
    const std::array<std::uint64_t, 6> values{0, 1, sign - 1, sign, ~std::uint64_t{0}, random()};
    std::memcpy(object, &values.at(random() % values.size()), type.size);
  } else if (type.kind == Kind::string) {
    for (auto size = random() % 4; size > 0; --size) *static_cast<std::string*>(object) += "\0\1a\xff"[random() % 4];
  } else if (is_container(type.kind)) {
    for (auto size = random() % 3; size > 0; --size) {
      type.container.add(object, [&](void* item) { fill(*type.element, item, random); });
    }
  }
  for (const Field& field : type.fields) fill(*field.type, field.in(object), random);
}

using Encode = void (*)(const Type&, const void*, ByteWriter&);

std::string encoded(Encode how, const Type& type, const void* object) {
  ByteWriter out;
  how(type, object, out);
  return out.take();
}

/// -1, 0 or 1 as the first value is less than, equal to or greater than the second.
using Compare = int (*)(const void*, const void*);

void check_encodings(const Type& type, Compare compare) {
  std::mt19937_64 random(7);
  for (int round = 0; round < 300; ++round) {
    CAPTURE(type.name, round);
    Column values(type);
    for (int i = 0; i < 2; ++i) fill(type, values.add(), random);
    const void* first = values.at(0);
    void* second = values.at(1);

    const int order = compare(first, second);
    const int byte_order = encoded(encode_ordered, type, first).compare(encoded(encode_ordered, type, second));
    REQUIRE(order == std::clamp(byte_order, -1, 1));
    REQUIRE((encoded(encode_canonical, type, first) == encoded(encode_canonical, type, second)) == (order == 0));

    const std::string bytes = encoded(encode, type, first);
    ByteReader in(bytes);
    decode(type, second, in);
    REQUIRE((in.at_end() && compare(first, second) == 0));
    ByteReader cut(std::string_view(bytes).substr(0, random() % bytes.size()));
    error_of(ErrorKind::permanent, [&] { decode(type, second, cut); });
  }
}

template <class T>
int compare_as(const void* left, const void* right) {
  const T& first = *static_cast<const T*>(left);
  const T& second = *static_cast<const T*>(right);
  return static_cast<int>(second < first) - static_cast<int>(first < second);
}

template <class... Types>
void check_encodings() {
  (check_encodings(type_of<Types>(), compare_as<Types>), ...);
}

TEST_CASE("every kind round-trips, refuses cut bytes, and orders as operator< does") {
  check_encodings<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                  std::uint32_t, std::uint64_t, float, double, Colour, Timestamp, Date, Duration, std::string,
                  std::optional<std::string>, std::vector<std::string>, std::vector<bool>, std::set<std::int16_t>,
                  std::map<std::string, std::optional<double>>, std::tuple<std::string, bool, float>,
                  std::array<std::int16_t, 2>, Padded>();
}

TEST_CASE("the stored bytes are pinned") {
  CHECK(to_bytes(Padded{-1, 258}) == "\xff\2\1\0\0\0\0\0\0"s);
  CHECK(to_bytes(std::vector<std::optional<std::string>>{"ab", std::nullopt}) == "\2\1\2ab\0"s);
  CHECK(to_bytes(std::string(300, 'x')).starts_with("\xac\2x"));
  CHECK(checksum("") == 0x2d06800538d394c2);
}

TEST_CASE("all NaNs are one key and sort last") {
  const Type& type = type_of<double>();
  const std::array<double, 3> values{NAN, -NAN, HUGE_VAL};
  CHECK(encoded(encode_canonical, type, &values.at(0)) == encoded(encode_canonical, type, &values.at(1)));
  CHECK(encoded(encode_ordered, type, &values.at(1)) > encoded(encode_ordered, type, &values.at(2)));
}

TEST_CASE("varints round-trip at every width") {
  for (unsigned shift = 0; shift < 64; ++shift) {
    ByteWriter out;
    out.write_varint(~std::uint64_t{0} >> shift);
    CHECK(ByteReader(out.view()).read_varint() == ~std::uint64_t{0} >> shift);
  }
}

TEST_CASE("a type names its fields and is plain only without padding") {
  CHECK(field_name_at(type_of<Padded>(), offsetof(Padded, large)) == "large");
  CHECK_FALSE(type_of<Padded>().plain);
  CHECK(type_of<GroupRange>().plain);
  CHECK(type_of<std::map<std::string, std::optional<double>>>().name == "map<(string, optional<double>)>");
}

template <class K>
KeyColumn keys_of(const std::vector<K>& values) {
  KeyColumn keys;
  keys.assign<K>(values.size(), [&](std::size_t row) -> const K& { return values[row]; });
  return keys;
}

TEST_CASE("string keys of any length equal their bytes and outlive their column") {
  std::vector<std::string> texts;
  for (std::size_t size = 0; size < 40; ++size) {
    texts.emplace_back(size, '\0');
    texts.emplace_back(40, 'x').resize(size + 1);  // leaves stale bytes after its end
  }
  texts.emplace_back(100'000, 'y');
  KeyColumn keys;
  keys.append(keys_of(texts), 0, texts.size());
  KeyArena arena;
  for (std::size_t row = 0; row < texts.size(); ++row) {
    const Key twin = arena.make(texts[row]);
    REQUIRE(key_value<std::string>(keys[row]) == texts[row]);
    REQUIRE(twin.is_long() == (texts[row].size() > Key::max_short));
    REQUIRE(twin.hash() == keys[row].hash());
    REQUIRE(std::ranges::count(keys.span(), twin) == 1);
  }
}

TEST_CASE("other keys are their canonical encoding") {
  CHECK(keys_of<std::int16_t>({-2})[0].bytes() == to_bytes<std::int16_t>(-2));
  CHECK(key_value<std::int16_t>(keys_of<std::int16_t>({-2})[0]) == -2);
  CHECK(keys_of<double>({-0.0})[0] == keys_of<double>({0.0})[0]);
  CHECK(key_value<Padded>(keys_of<Padded>({{1, 2}})[0]) == Padded{1, 2});
}

TEST_CASE("key hashes are pinned, since they place stored state") {
  KeyArena arena;
  CHECK(Key().hash() == 0xffe3bfbbb91947c1);
  CHECK(keys_of<std::int64_t>({1})[0].hash() == 0x41252947c724a334);
  CHECK(arena.make("fifteen letters").hash() == 0x10b7ecbe7b6f62ae);
  CHECK(arena.make("sixteen letters!").hash() == 0x6eaf64b0ce97194d);
  CHECK(arena.make("sixteen letters!").group() == 14167);
}

TEST_CASE("consecutive keys spread evenly over subtasks") {
  std::array<int, 8> counts{};
  for (std::uint64_t value = 0; value < 8000; ++value) ++counts.at(subtask_of_group(Key(value, 0, 8).group(), 8));
  CHECK(std::ranges::min(counts) > 900);
  CHECK(std::ranges::max(counts) < 1100);
}

TEST_CASE("group ranges tile the groups and agree with subtask_of_group") {
  for (std::uint32_t parallelism = 1; parallelism <= 1024; ++parallelism) {
    std::uint32_t next = 0;
    bool agrees = true;
    for (std::uint32_t subtask = 0; subtask < parallelism; ++subtask) {
      const GroupRange range = GroupRange::of_subtask(subtask, parallelism);
      agrees = agrees && std::exchange(next, range.end) == range.first && !range.empty() &&
               subtask_of_group(range.first, parallelism) == subtask &&
               subtask_of_group(range.end - 1, parallelism) == subtask;
    }
    CAPTURE(parallelism);
    REQUIRE((agrees && next == key_groups));
  }
}

}  // namespace
}  // namespace weir::test

#include "weir/connectors/site_to_site/wire/responses.hpp"

#include <algorithm>
#include <array>

#include "weir/core/error.hpp"

namespace weir::site_to_site {
namespace {

struct CodeTraits {
  Code code;
  std::string_view name;
  bool has_message = false;
};

constexpr auto known_codes = std::to_array<CodeTraits>({
    {Code::continue_transaction, "CONTINUE_TRANSACTION"},
    {Code::properties_ok, "PROPERTIES_OK"},
    {Code::finish_transaction, "FINISH_TRANSACTION"},
    {Code::confirm_transaction, "CONFIRM_TRANSACTION", true},
    {Code::transaction_finished, "TRANSACTION_FINISHED"},
    {Code::finished_but_destination_full, "TRANSACTION_FINISHED_BUT_DESTINATION_FULL"},
    {Code::cancel_transaction, "CANCEL_TRANSACTION", true},
    {Code::bad_checksum, "BAD_CHECKSUM"},
    {Code::more_data, "MORE_DATA"},
    {Code::no_more_data, "NO_MORE_DATA"},
    {Code::unknown_port, "UNKNOWN_PORT"},
    {Code::port_not_in_valid_state, "PORT_NOT_IN_VALID_STATE", true},
    {Code::destination_full, "PORTS_DESTINATION_FULL"},
    {Code::unknown_property_name, "UNKNOWN_PROPERTY_NAME", true},
    {Code::illegal_property_value, "ILLEGAL_PROPERTY_VALUE", true},
    {Code::missing_property, "MISSING_PROPERTY", true},
    {Code::unauthorized, "UNAUTHORIZED", true},
    {Code::abort, "ABORT", true},
    {Code::unrecognized_response_code, "UNRECOGNIZED_RESPONSE_CODE"},
    {Code::end_of_stream, "END_OF_STREAM"},
});

/// Null for a code that the protocol does not have.
const CodeTraits* traits_of(Code code) {
  const auto* found = std::ranges::find(known_codes, code, &CodeTraits::code);
  return found == known_codes.end() ? nullptr : found;
}

}  // namespace

void write_response(Output& out, Code code, std::string_view message) {
  std::string bytes{'R', 'C', static_cast<char>(code)};
  if (const CodeTraits* traits = traits_of(code); traits != nullptr && traits->has_message) put_utf(bytes, message);
  out.write(bytes);
}

Response read_response(Input& in) {
  if (in.u8() != 'R' || in.u8() != 'C') {
    throw Error(ErrorKind::transient, "expected a site-to-site response, and got other bytes");
  }
  Response response{static_cast<Code>(in.u8())};
  const CodeTraits* traits = traits_of(response.code);
  if (traits == nullptr) throw Error(ErrorKind::transient, "expected a response, and got " + describe(response));
  if (traits->has_message) response.message = in.utf();
  return response;
}

std::string describe(const Response& response) {
  const CodeTraits* traits = traits_of(response.code);
  const std::string name = traits != nullptr ? std::string(traits->name)
                                             : "the unknown code " + std::to_string(static_cast<int>(response.code));
  return response.message.empty() ? name : name + " (" + response.message + ")";
}

std::string write_raw_packets(Output& out, const std::vector<std::string_view>& packets, bool compresses) {
  PacketWriter writer(out, compresses);
  for (std::size_t index = 0; index < packets.size(); ++index) {
    if (index > 0) write_response(out, Code::continue_transaction);
    writer.write(packets[index]);
  }
  write_response(out, Code::finish_transaction);
  return writer.crc();
}

std::string read_raw_packets(Input& in, bool is_compressed, const SizeLimits& limits, std::vector<Packet>& packets,
                             ClaimMemory claim) {
  PacketReader reader(in, is_compressed, limits, std::move(claim));
  while (true) {
    packets.push_back(reader.read());
    const Response response = read_response(in);
    if (response.code == Code::finish_transaction) return reader.crc();
    if (response.code != Code::continue_transaction) {
      throw Error(ErrorKind::transient, "the sender broke off the transaction with " + describe(response));
    }
  }
}

}  // namespace weir::site_to_site

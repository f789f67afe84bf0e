// The codes that the two sides answer each other with, and the names that both must spell alike.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weir/connectors/site_to_site/wire/packets.hpp"

namespace weir::site_to_site {

enum class Code : std::uint8_t {
  properties_ok = 1,
  continue_transaction = 10,
  finish_transaction = 11,
  confirm_transaction = 12,
  transaction_finished = 13,
  finished_but_destination_full = 14,
  cancel_transaction = 15,
  bad_checksum = 19,
  more_data = 20,
  no_more_data = 21,
  unknown_port = 200,
  port_not_in_valid_state = 201,
  destination_full = 202,
  unknown_property_name = 230,
  illegal_property_value = 231,
  missing_property = 232,
  unauthorized = 240,
  abort = 250,
  unrecognized_response_code = 254,
  end_of_stream = 255,
};

struct Response {
  Code code;
  std::string message;  // only some codes carry one
};

/// Does not flush.
void write_response(Output& out, Code code, std::string_view message = {});
Response read_response(Input& in);
/// For messages: NiFi's name of the code, and what came with it.
std::string describe(const Response& response);

// The data of a RAW transaction, whichever side sends it: packets with continue_transaction between them, and
// finish_transaction after the last. Both return the CRC, and neither flushes. A cancellation throws.
std::string write_raw_packets(Output& out, const std::vector<std::string_view>& packets, bool compresses);
std::string read_raw_packets(Input& in, bool is_compressed, const SizeLimits& limits, std::vector<Packet>& packets,
                             ClaimMemory claim = {});

// The bare bytes that answer a negotiation.
inline constexpr std::uint8_t resource_accepted = 20;
inline constexpr std::uint8_t other_version = 21;
inline constexpr std::uint8_t resource_refused = 255;

inline constexpr std::string_view magic = "NiFi";
inline constexpr std::string_view protocol_name = "SocketFlowFileProtocol";
inline constexpr std::string_view codec_name = "StandardFlowFileCodec";

}  // namespace weir::site_to_site

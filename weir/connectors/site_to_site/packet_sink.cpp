// The sink that makes packets: for a remote input port, or to be fetched from an output port of its own.
#include "weir/connectors/formats/message_formats.hpp"
#include "weir/connectors/site_to_site/client/transmission.hpp"
#include "weir/connectors/site_to_site/endpoint.hpp"
#include "weir/connectors/site_to_site/packet_queue.hpp"
#include "weir/connectors/site_to_site/server/served_port.hpp"
#include "weir/connectors/site_to_site/wire/packets.hpp"
#include "weir/operators/outbox.hpp"

namespace weir::site_to_site {
namespace {

class PacketCourier final : public Courier {
 public:
  PacketCourier(const Endpoint& endpoint, Packing packing, const CourierContext& context)
      : endpoint_(endpoint),
        packing_(std::move(packing)),
        encoder_(packing_.make_encoder(context.type)),
        uuid_high_(context.environment.random()),
        uuid_low_(context.environment.random()) {
    if (const std::optional<ClientOptions> client = endpoint.client(context.settings)) {
      transmission_ = start_sending(*client, queue_, {context.environment, context.monitor, context.fail});
    } else {
      port_ = serve_output(std::get<ServerOptions>(endpoint.role), queue_,
                           {context.monitor, context.node_host, context.fail});
    }
  }

  void pack(Batch& batch, std::vector<std::string>& pieces) override {
    for (std::size_t row = 0; row < batch.size(); ++row) {
      if (packing_.attributes_of) {
        if (const Attributes& own = packing_.attributes_of(batch.rows, row); own != attributes_) {
          seal(pieces);
          attributes_ = own;
        }
      }
      if (records_++ == 0) content_ = encoder_->header();
      encoder_->append(content_, batch.rows, row);
      if (packing_.has_packet_for_each || content_.size() >= endpoint_.packet_bytes) seal(pieces);
    }
  }

  void seal(std::vector<std::string>& pieces) override {
    if (records_ == 0) return;
    Attributes attributes = attributes_;
    attributes.insert(endpoint_.attributes.begin(), endpoint_.attributes.end());
    if (!packing_.has_packet_for_each) {
      attributes.try_emplace("mime.type", packing_.mime_type);
      attributes["record.count"] = std::to_string(records_);
    }
    // Two packets that were made from one would otherwise count as the same.
    std::string& uuid = attributes[uuid_attribute];
    if (!uuid.empty()) attributes["weir.source.uuid"] = uuid;
    uuid = format_uuid(uuid_high_, uuid_low_++);
    attributes.try_emplace("filename", uuid);
    encode_packet(pieces.emplace_back(), attributes, content_);
    records_ = 0;
  }

  void deliver(std::shared_ptr<Shipment> shipment) override { queue_->add(std::move(shipment)); }
  void set_transmitting(bool is_on) override {
    if (transmission_) transmission_->set_enabled(is_on);
  }

 private:
  const Endpoint& endpoint_;
  Packing packing_;
  std::unique_ptr<Encoder> encoder_;
  std::uint64_t uuid_high_;
  std::uint64_t uuid_low_;

  // Of the packet that is being filled.
  Attributes attributes_;
  std::string content_;
  std::uint64_t records_ = 0;

  std::shared_ptr<PacketQueue> queue_ = std::make_shared<PacketQueue>();
  std::unique_ptr<Transmission> transmission_;
  std::unique_ptr<ServedPort> port_;
};

class PacketSink final : public OutboxSink {
 public:
  PacketSink(Endpoint endpoint, Packing packing) : endpoint_(std::move(endpoint)), packing_(std::move(packing)) {}

  SinkTraits traits() const override {
    return {.name = "to " + endpoint_.name(), .parallelism_limit = endpoint_.is_sequential ? 1 : max_parallelism};
  }
  OutboxTraits outbox_traits() const override {
    return {.is_fetched = std::holds_alternative<ServerOptions>(endpoint_.role), .can_pause = true};
  }
  void check(const Type& type) const override { packing_.make_encoder(type); }

  std::unique_ptr<Courier> open_courier(const CourierContext& context) const override {
    return std::make_unique<PacketCourier>(endpoint_, packing_, context);
  }

 private:
  Endpoint endpoint_;
  Packing packing_;
};

class ContentEncoder final : public Encoder {
 public:
  void append(std::string& out, const Column& rows, std::size_t row) override { out += rows.as<Packet>()[row].content; }
};

}  // namespace

Packing packing_of(InputFormat format) {
  const char* const mime_type = format == InputFormat::json   ? "application/json"
                                : format == InputFormat::text ? "text/plain"
                                                              : "text/csv";
  return {.make_encoder = std::bind_front(make_message_encoder, format), .mime_type = mime_type};
}

Packing packing_as_they_are() {
  const auto make_encoder = [](const Type& type) {
    if (!is_same_record(type, type_of<Packet>())) {
      throw_usage("packets() writes weir::Packet; use json(), csv() or text() for other records");
    }
    return std::make_unique<ContentEncoder>();
  };
  return {.make_encoder = make_encoder,
          .attributes_of = [](const Column& rows, std::size_t row) -> const Attributes& {
            return rows.as<Packet>()[row].attributes;
          },
          .has_packet_for_each = true};
}

std::shared_ptr<const Sink> make_sink(Endpoint endpoint, Packing packing) {
  endpoint.check();
  return std::make_shared<PacketSink>(std::move(endpoint), std::move(packing));
}

}  // namespace weir::site_to_site

// The source that takes packets: at an input port of its own, or from a remote output port.
#include "weir/connectors/formats/record_reader.hpp"
#include "weir/connectors/site_to_site/checkpointed_intake.hpp"
#include "weir/connectors/site_to_site/client/transmission.hpp"
#include "weir/connectors/site_to_site/endpoint.hpp"
#include "weir/connectors/site_to_site/server/served_port.hpp"
#include "weir/core/failure_relay.hpp"

namespace weir::site_to_site {
namespace {

class IntakeReader final : public SplitReader {
 public:
  IntakeReader(const Endpoint& endpoint, const ReaderContext& context)
      : context_(context), fail_(context.wake), intake_(std::make_shared<CheckpointedIntake>(context)) {
    if (const std::optional<ClientOptions> client = endpoint.client(context.settings)) {
      transmission_ = start_receiving(*client, intake_, {context.environment, context.monitor, fail_});
    } else {
      port_ = serve_input(std::get<ServerOptions>(endpoint.role), intake_, {context.monitor, context.node_host, fail_});
    }
  }
  IntakeReader(const IntakeReader&) = delete;
  IntakeReader& operator=(const IntakeReader&) = delete;
  ~IntakeReader() override { intake_->close(); }

  ReadStatus read(SourceOutput& out) override {
    fail_.throw_if_failed();
    if (!intake_->read(out)) return ReadStatus::caught_up();
    context_.request_checkpoint();
    return ReadStatus::more();
  }

  std::string position() const override { return "-"; }
  void on_barrier(std::uint64_t checkpoint) override { intake_->on_barrier(checkpoint); }
  void on_checkpoint_complete(std::uint64_t checkpoint) override { intake_->on_checkpoint_complete(checkpoint); }
  void set_transmitting(bool is_on) override {
    if (transmission_) transmission_->set_enabled(is_on);
  }

 private:
  const ReaderContext& context_;
  FailureRelay fail_;
  std::shared_ptr<CheckpointedIntake> intake_;
  std::unique_ptr<Transmission> transmission_;
  std::unique_ptr<ServedPort> port_;
};

class PacketSource final : public Source {
 public:
  PacketSource(Endpoint endpoint, PacketOpener open) : endpoint_(std::move(endpoint)), open_(std::move(open)) {}

  SourceTraits traits() const override {
    return {.name = endpoint_.name(),
            .bounded = false,
            .live = true,
            .blocking = true,
            .parallelism_limit = endpoint_.is_sequential ? 1 : max_parallelism,
            .confirms = true,
            .goes_on_from_last_run = true};
  }

  std::vector<Split> list_splits(const ListingContext& context) const override {
    std::vector<Split> splits(context.parallelism);
    for (std::size_t index = 0; index < splits.size(); ++index) splits[index].id = "intake " + std::to_string(index);
    return splits;
  }

  std::unique_ptr<SplitReader> open(const Split& /*split*/, const std::string& /*position*/,
                                    const ReaderContext& context) const override {
    return std::make_unique<IntakeReader>(endpoint_, context);
  }

  std::optional<Unpacking> unpacking() const override { return Unpacking{endpoint_.remembers_uuids_for, open_}; }

 private:
  Endpoint endpoint_;
  PacketOpener open_;
};

class ContentStream final : public ByteStream {
 public:
  explicit ContentStream(std::string_view content) : rest_(content) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    const std::size_t count = rest_.copy(buffer.data(), buffer.size());
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view rest_;
};

}  // namespace

PacketOpener decoding_packets(const Type& type, DecoderOptions options) {
  make_decoder(type, options, 1);
  return [&type, options = std::move(options)](const Packet& packet, const Settings& settings) {
    const std::string name = "the packet";
    std::unique_ptr<ByteStream> content = std::make_unique<ContentStream>(packet.content);
    if (is_compressed(packet.content)) content = decompressed(std::move(content), name);
    return make_record_reader({.name = name, .bytes = std::move(content), .attributes = &packet.attributes}, type,
                              options, settings);
  };
}

std::shared_ptr<const Source> make_source(Endpoint endpoint, PacketOpener open) {
  endpoint.check();
  return std::make_shared<PacketSource>(std::move(endpoint), std::move(open));
}

}  // namespace weir::site_to_site

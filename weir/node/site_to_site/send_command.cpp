// `weir site-to-site send`: files, or their lines, as packets.
#include <cerrno>
#include <cstring>

#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weir/connectors/site_to_site/wire/packets.hpp"
#include "weir/core/descriptor.hpp"
#include "weir/core/text.hpp"
#include "weir/node/site_to_site/batch_supply.hpp"
#include "weir/node/site_to_site/client_flags.hpp"
#include "weir/node/site_to_site/commands.hpp"

namespace weir::site_to_site {
namespace {

/// Reads inputs, and fills batches with their packets.
class Packer {
 public:
  Packer(const ClientOptions& options, BatchSupply& supply, Supervisor& supervisor)
      : supply_(supply),
        supervisor_(supervisor),
        limits_{options.batch.count > 0 ? options.batch.count : UINT32_MAX,
                options.batch.bytes > 0 ? options.batch.bytes : std::uint64_t{8} << 20U,
                options.batch.duration.count() > 0 ? options.batch.duration : Duration{100}},
        largest_packet_(options.limits.packet_bytes),
        uuid_high_(supervisor.environment().random()),
        uuid_low_(supervisor.environment().random()) {}

  void pack(int input, std::string name, Attributes attributes, bool by_line) {
    input_ = input;
    name_ = std::move(name);
    const std::string uuid = format_uuid(uuid_high_, uuid_low_++);
    attributes.try_emplace(uuid_attribute, uuid);
    header_.clear();
    encode_packet(header_, attributes, {});
    uuid_at_ = header_.find(uuid);
    by_line ? pack_lines() : pack_whole();
  }

  void flush() {
    if (!batch_.ends.empty()) batch_ = supply_.add(std::move(batch_));
  }

 private:
  Instant now() const { return supervisor_.environment().steady_now(); }

  void pack_whole() {
    struct stat status {};
    if (::fstat(input_, &status) == 0 && S_ISREG(status.st_mode)) {
      const auto size = static_cast<std::size_t>(status.st_size);
      check_size(size);
      batch_.room_for(header_.size() + size + block_bytes);
    }
    const std::size_t start = begin_packet();
    while (const std::size_t count = read_block(batch_.room_for(block_bytes), false).size()) {
      batch_.size += count;
      check_size(batch_.size - start);
    }
    end_packet(start);
    flush_if_due();
  }

  void pack_lines() {
    std::string partial;  // of a line that began in an earlier block
    for (std::string_view block = read_block(block_.data(), true); !block.empty();
         block = read_block(block_.data(), true)) {
      for (std::size_t end = block.find('\n'); end != std::string_view::npos; end = block.find('\n')) {
        add_line(partial.empty() ? block.substr(0, end) : partial.append(block, 0, end));
        partial.clear();
        block.remove_prefix(end + 1);
      }
      check_size((partial += block).size());
    }
    if (!partial.empty()) add_line(partial);
  }

  void add_line(std::string_view line) {
    check_size(line.size());
    const std::size_t start = begin_packet();
    const std::string uuid = format_uuid(uuid_high_, uuid_low_++);
    uuid.copy(&batch_.bytes[start - header_.size() + uuid_at_], uuid.size());
    batch_.append(line);
    end_packet(start);
  }

  /// Returns where the content starts.
  std::size_t begin_packet() {
    if (batch_.ends.empty()) due_ = now() + limits_.duration;
    batch_.append(header_);
    return batch_.size;
  }

  void end_packet(std::size_t start) {
    const std::uint64_t length = htobe64(batch_.size - start);
    std::memcpy(&batch_.bytes[start - sizeof length], &length, sizeof length);
    batch_.ends.push_back(batch_.size);
    if (batch_.ends.size() >= limits_.count || batch_.size >= limits_.bytes) flush();
  }

  void flush_if_due() {
    if (now() >= due_) flush();
  }

  void check_size(std::size_t content) const {
    if (header_.size() + content <= largest_packet_) return;
    throw_permanent(name_ + " makes a packet past the limit of " + format_bytes(largest_packet_) + "; split it up");
  }

  /// Empty at the end. While the input is silent, what was read before goes on its way.
  std::string_view read_block(char* into, bool may_flush) {
    constexpr int patience_ms = 20;
    for (pollfd watched{.fd = input_, .events = POLLIN};;) {
      if (may_flush) flush_if_due();
      if (supply_.backlog() == 0) supervisor_.note_progress();  // the remote is not the one that is slow
      if (::poll(&watched, 1, patience_ms) <= 0) {
        supervisor_.check();
        continue;
      }
      const ssize_t count = ::read(input_, into, block_bytes);
      if (count >= 0) return {into, static_cast<std::size_t>(count)};
      if (errno != EINTR && errno != EAGAIN) throw_system("read " + name_, errno);
    }
  }

  static constexpr std::size_t block_bytes = std::size_t{256} << 10U;

  BatchSupply& supply_;
  Supervisor& supervisor_;
  BatchLimits limits_;
  std::uint64_t largest_packet_;
  std::uint64_t uuid_high_;
  std::uint64_t uuid_low_;
  std::string block_ = std::string(block_bytes, '\0');
  EncodedBatch batch_;
  Instant due_;

  int input_ = -1;
  std::string name_;
  std::string header_;  // all of a packet that comes before its content
  std::size_t uuid_at_ = 0;
};

class SendCommand final : public Command {
 public:
  void declare(Parameters& parameters) override {
    flags_.declare(parameters);
    parameters.text("port", "PORT", "The name or id of an input port", port_);
    parameters.texts("files", "FILE", "Each becomes a packet; without any, standard input does", files_);
    parameters.flag("--lines", "Make each line a packet", by_line_);
    parameters.texts("--attribute", "KEY=VALUE", "Give every packet this attribute", attributes_);
  }

  int execute() override {
    const ClientOptions options = flags_.options(port_);
    const Attributes given = given_attributes();
    for (const std::string& path : files_) {
      const std::optional<FileInfo> file = local_storage().stat(path);
      if (!file || file->kind == FileInfo::Kind::folder) throw_usage(path + " is not a file");
    }

    Supervisor supervisor(options.timeout);
    const auto supply = std::make_shared<BatchSupply>(supervisor, options.transactions);
    const std::unique_ptr<Transmission> transmission = start_sending(options, supply, supervisor.context());
    transmission->set_enabled(true);
    Packer packer(options, *supply, supervisor);
    if (files_.empty()) packer.pack(STDIN_FILENO, "standard input", given, by_line_);
    for (const std::string& path : files_) {
      const std::size_t name_start = path.rfind('/') + 1;
      Attributes attributes = given;
      attributes.try_emplace("filename", path.substr(name_start));
      attributes.try_emplace("path", name_start == 0 ? "./" : path.substr(0, name_start));
      packer.pack(Descriptor::open(path, O_RDONLY).get(), path, std::move(attributes), by_line_);
    }
    packer.flush();
    supervisor.wait_until([&] { return supply->backlog() == 0; });
    return exit_done;
  }

 private:
  Attributes given_attributes() const {
    Attributes given;
    for (const std::string& pair : attributes_) {
      const std::size_t sign = pair.find('=');
      if (sign == 0 || sign == std::string::npos) throw_usage("--attribute takes KEY=VALUE, not '" + pair + "'");
      given[pair.substr(0, sign)] = pair.substr(sign + 1);
    }
    if (given.contains(uuid_attribute) && (by_line_ || files_.size() > 1)) {
      throw_usage("--attribute uuid is for a single packet, since a receiver keeps only one with each uuid");
    }
    return given;
  }

  ClientFlags flags_;
  std::string port_;
  std::vector<std::string> files_;
  bool by_line_ = false;
  std::vector<std::string> attributes_;
};

}  // namespace

std::unique_ptr<Command> make_send_command() { return std::make_unique<SendCommand>(); }

}  // namespace weir::site_to_site

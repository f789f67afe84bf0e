// `weir site-to-site receive`: packets to standard output, or each to a file.
#include <algorithm>
#include <atomic>
#include <cerrno>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "weir/connectors/formats/base64.hpp"
#include "weir/connectors/formats/decoder.hpp"
#include "weir/connectors/site_to_site/wire/bytes.hpp"
#include "weir/core/descriptor.hpp"
#include "weir/core/text.hpp"
#include "weir/node/site_to_site/client_flags.hpp"
#include "weir/node/site_to_site/commands.hpp"
#include "weir/node/site_to_site/supervisor.hpp"

namespace weir::site_to_site {
namespace {

struct Destination {
  std::string folder;  // empty: standard output
  bool is_json = false;
  bool ends_lines = false;
};

class StandardOutput final : public Output {
  void send(std::string_view bytes) override { write_all(STDOUT_FILENO, bytes, "standard output"); }
};

std::string as_json(const Packet& packet) {
  nlohmann::json object{{"attributes", packet.attributes}};
  if (is_utf8(packet.content)) {
    object["content"] = packet.content;
  } else {
    append_base64((object["content_base64"] = "").get_ref<std::string&>(), packet.content);
  }
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// The sender's name for the packet, as a name that stays in the folder, is not hidden, and is taken for no flag.
std::string file_name_of(const Packet& packet) {
  constexpr std::size_t longest = 200;
  auto given = packet.attributes.find("filename");
  if (given == packet.attributes.end() || given->second.empty()) given = packet.attributes.find(uuid_attribute);
  std::string name = given == packet.attributes.end() || given->second.empty() ? "packet" : given->second;
  if (name.size() > longest) {
    std::size_t end = longest;
    while (end > 1 && (static_cast<unsigned char>(name[end]) & 0xC0U) == 0x80U) --end;  // inside a character
    name.resize(end);
  }
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter == '/' || letter < ' ' || letter == 0x7F; }, '_');
  if (name[0] == '.' || name[0] == '-') name[0] = '_';
  return name;
}

class ShellIntake final : public Intake {
 public:
  ShellIntake(Destination destination, Supervisor& supervisor)
      : destination_(std::move(destination)), supervisor_(supervisor) {}

  std::uint64_t backlog() const override { return 0; }
  /// A slow reader of standard output would make further transactions wait until they expire.
  bool is_full() const override { return is_printing_; }

  bool store(std::vector<Packet> packets, FunctionRef<bool()> goes_on) override {
    if (destination_.is_json || destination_.ends_lines) {
      for (Packet& packet : packets) {
        if (destination_.is_json) packet.content = as_json(packet);
        packet.content += '\n';
      }
    }
    try {
      if (!(destination_.folder.empty() ? print(packets, goes_on) : save(packets, goes_on))) return false;
    } catch (const Error& error) {
      // Another try would repeat what was written.
      throw_permanent(error.what());
    }
    supervisor_.note_progress();
    return true;
  }

 private:
  bool print(const std::vector<Packet>& packets, FunctionRef<bool()> goes_on) {
    const std::lock_guard lock(mutex_);
    if (!goes_on()) return false;
    is_printing_ = true;
    StandardOutput out;
    for (const Packet& packet : packets) out.write(packet.content);
    out.flush();
    // A pipe or a terminal has nothing to sync.
    if (::fdatasync(STDOUT_FILENO) != 0 && errno != EINVAL && errno != EROFS)
      throw_system("sync standard output", errno);
    is_printing_ = false;
    return true;
  }

  bool save(const std::vector<Packet>& packets, FunctionRef<bool()> goes_on) {
    for (const Packet& packet : packets) {
      if (!goes_on()) return false;
      save(packet);
    }
    local_storage().sync_folder(destination_.folder);
    return true;
  }

  void save(const Packet& packet) {
    const std::string id = format_id(supervisor_.environment().random());
    const std::string draft = destination_.folder + "/." + id + ".draft";
    const std::string name = file_name_of(packet) + (destination_.is_json ? ".json" : "");
    // Unlike a rename, a link replaces nothing.
    const auto link_as = [&](const std::string& chosen) {
      return ::link(draft.c_str(), (destination_.folder + "/" + chosen).c_str()) == 0;
    };
    try {
      const std::unique_ptr<WritableFile> file = local_storage().create(draft);
      file->append(packet.content);
      file->sync();
      if (!link_as(name) && !(errno == EEXIST && link_as(id + "-" + name)))
        throw_system("make a file in " + destination_.folder, errno);
    } catch (...) {
      ::unlink(draft.c_str());
      throw;
    }
    local_storage().remove(draft);
  }

  Destination destination_;
  Supervisor& supervisor_;
  std::mutex mutex_;
  std::atomic<bool> is_printing_ = false;
};

class ReceiveCommand final : public Command {
 public:
  void declare(Parameters& parameters) override {
    flags_.declare(parameters);
    parameters.text("port", "PORT", "The name or id of an output port", port_);
    parameters.text("--output", "DIR", "Write each packet to a file here, not to standard output", destination_.folder);
    parameters.flag("--json", "Write each packet as a line of JSON, with its attributes", destination_.is_json);
    parameters.flag("--lines", "End each packet with a line break", destination_.ends_lines);
    parameters.flag("--follow", "Go on when the port is empty, or cannot be reached", follows_);
  }

  int execute() override {
    ClientOptions options = flags_.options(port_);
    if (!destination_.folder.empty()) {
      local_storage().create_folders(destination_.folder);
      // Each file is synced, and all of a transaction's must be before the sender's patience ends.
      constexpr std::uint32_t files_in_a_transaction = 256;
      if (options.batch.count == 0) options.batch.count = files_in_a_transaction;
    }
    Supervisor supervisor(follows_ ? std::nullopt : std::optional(options.timeout));
    std::atomic<bool> is_drained = false;
    ClientContext context = supervisor.context();
    if (!follows_) {
      context.on_drained = [&] {
        is_drained = true;
        supervisor.wake();
      };
    }
    const std::unique_ptr<Transmission> transmission =
        start_receiving(options, std::make_shared<ShellIntake>(destination_, supervisor), context);
    transmission->set_enabled(true);
    supervisor.wait_until([&] { return is_drained.load(); });
    return exit_done;
  }

 private:
  ClientFlags flags_;
  std::string port_;
  Destination destination_;
  bool follows_ = false;
};

}  // namespace

std::unique_ptr<Command> make_receive_command() { return std::make_unique<ReceiveCommand>(); }

}  // namespace weir::site_to_site

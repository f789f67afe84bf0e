// `weir new`, which copies templates/job.
#include <algorithm>
#include <cctype>
#include <filesystem>

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "weir/core/descriptor.hpp"
#include "weir/core/error.hpp"
#include "weir/core/path.hpp"
#include "weir/core/storage.hpp"
#include "weir/node/embedded_files.hpp"
#include "weir/node/setup/commands.hpp"
#include "weir/version.hpp"

extern "C" const char weir_project_files[];

namespace weir {
namespace {

constexpr std::size_t longest_project_name = 64;

/// The name goes unquoted into CMake code and shell commands.
void check_project_name(const std::string& name) {
  const auto is_allowed = [](unsigned char letter) { return std::isalnum(letter) || letter == '-' || letter == '_'; };
  if (name.empty() || name.size() > longest_project_name || !std::isalpha(static_cast<unsigned char>(name.front())) ||
      !std::ranges::all_of(name, is_allowed)) {
    throw_usage(
        fmt::format("'{}' cannot name a project; start with a letter, and use up to {} letters, digits, - and _", name,
                    longest_project_name));
  }
}

std::string fill_in(std::string text, std::string_view blank, std::string_view value) {
  for (std::size_t at = text.find(blank); at != std::string::npos; at = text.find(blank, at + value.size())) {
    text.replace(at, blank.size(), value);
  }
  return text;
}

class NewCommand final : public Command {
 public:
  void declare(Parameters& parameters) override {
    parameters.text("NAME", "DIR", "A new or empty folder. The last part of its path names the job", given_);
  }

  int execute() override {
    if (is_url(given_)) throw_usage("a project needs a local folder, not " + given_);
    const std::filesystem::path folder = normal_path(given_);
    const std::string name = folder.filename();
    check_project_name(name);
    Storage& disk = local_storage();
    const std::optional<FileInfo> found = disk.stat(folder);
    if (found && (found->kind != FileInfo::Kind::folder || !std::filesystem::is_empty(folder))) {
      throw_usage(given_ + " exists and is not an empty folder; choose another name");
    }
    for (const auto& [file, text] : embedded_files(weir_project_files)) {
      const std::filesystem::path path = folder / file;
      disk.create_folders(path.parent_path());
      write_all(Descriptor::open(path, O_WRONLY | O_CREAT | O_EXCL).get(),
                fill_in(fill_in(std::string(text), "@NAME@", name), "@VERSION@", version), path);
    }
    spdlog::info("made the project {}; in it, run: cmake -B build && cmake --build build && ctest --test-dir build",
                 given_);
    return exit_done;
  }

 private:
  std::string given_;
};

}  // namespace

std::unique_ptr<Command> make_new_command() { return std::make_unique<NewCommand>(); }

}  // namespace weir

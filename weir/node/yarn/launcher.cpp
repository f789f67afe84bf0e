#include "weir/node/yarn/launcher.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <optional>

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "weir/core/encoding.hpp"
#include "weir/core/error.hpp"
#include "weir/core/storage.hpp"
#include "weir/core/text.hpp"
#include "weir/node/command.hpp"

namespace weir::yarn {
namespace {

namespace fs = std::filesystem;

constexpr int not_found_status = 127;
constexpr int interrupted_status = 128 + SIGINT;  // as a JVM exits
constexpr int terminated_status = 128 + SIGTERM;
std::atomic<pid_t> running_child = 0;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// In the bin folder of the home that the variable names, or else on the PATH.
std::string tool(const char* home_variable, const char* name) {
  const std::string home = variable(home_variable);
  return home.empty() ? name : home + "/bin/" + name;
}

[[noreturn]] void become(std::vector<std::string>& words, pid_t parent, const Descriptor& output) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::dup2(output.get(), STDOUT_FILENO);
  if (::getppid() == parent) ::execvp(arguments.front(), arguments.data());
  ::_exit(not_found_status);
}

/// Throws `remedy` as a usage error if there is no such program.
Launcher::Outcome run_program(std::vector<std::string> words, const std::string& remedy) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system("make a pipe", errno);
  const Descriptor from_child(ends[0]);
  std::optional<Descriptor> to_parent(ends[1]);
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = ::getpid();
  const pid_t child = running_child = ::fork();
  if (child < 0) throw_system("start " + words.front(), errno);
  if (child == 0) become(words, parent, *to_parent);
  to_parent.reset();

  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { ::kill(running_child, SIGTERM); });
  std::string output;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = ::read(from_child.get(), piece.data(), piece.size())) > 0;) {
    output.append(piece.data(), static_cast<std::size_t>(size));
  }
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
  int end = 0;
  ::waitpid(child, &end, 0);
  if (!WIFEXITED(end)) throw_permanent(fmt::format("{} was ended by signal {}", words.front(), WTERMSIG(end)));
  if (WEXITSTATUS(end) == not_found_status) throw_usage("cannot run " + words.front() + "; " + remedy);
  const int status = WEXITSTATUS(end);
  if (status == terminated_status || status == interrupted_status) throw_permanent("interrupted");
  return {status > exit_usage ? exit_failed : status, output};
}

fs::path find_sources() {
  const fs::path beside = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed = beside.parent_path() / "share/weir/yarn";
  for (const fs::path& folder : {beside / "share/weir/yarn", installed}) {
    if (fs::is_directory(folder)) return folder;
  }
  throw_permanent("the YARN launcher is not in " + installed.string() + "; install all of Weir");
}

std::string find_hadoop() {
  std::string path = variable("HADOOP_CLASSPATH");
  if (path.empty()) {
    const std::string remedy = "put Hadoop's bin folder on the PATH, or set HADOOP_HOME or HADOOP_CLASSPATH";
    const Launcher::Outcome asked = run_program({tool("HADOOP_HOME", "hadoop"), "classpath"}, remedy);
    if (asked.status != exit_done) throw_usage("`hadoop classpath` failed; repair it, or set HADOOP_CLASSPATH");
    path = asked.output;
  }
  // An empty entry would stand for the working folder.
  return join(split_list(variable("HADOOP_CONF_DIR") + ":" + path, ':'), ":");
}

std::vector<std::string> java_files(const fs::path& folder) {
  std::vector<std::string> files;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() == ".java") files.push_back(path);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::string local_folder() { return fs::absolute(Settings().checkpoint_folder) / "yarn"; }

Launcher::Launcher() : sources_(find_sources()), hadoop_class_path_(find_hadoop()) {
  std::string inputs = hadoop_class_path_;
  for (const std::string& file : java_files(sources_)) inputs += local_storage().read_all(file);
  classes_ = local_folder() + "/launcher-" + format_id(checksum(inputs));
  if (!fs::exists(classes_)) compile();
}

void Launcher::compile() const {
  spdlog::info("compiling the YARN launcher, once");
  // The folder appears whole, even if two commands compile at once.
  const fs::path staging = classes_.string() + "." + std::to_string(::getpid());
  fs::create_directories(staging);
  // For Java 8, since the hosts' Java may be older than this one.
  std::vector<std::string> words{tool("JAVA_HOME", "javac"), "-J-XX:TieredStopAtLevel=1", "-nowarn", "-proc:none"};
  words.insert(words.end(), {"-Xlint:-options", "-source", "8", "-target", "8", "-Xmaxerrs", "1", "-cp",
                             hadoop_class_path_, "-d", staging});
  for (std::string& file : java_files(sources_)) words.push_back(std::move(file));
  std::error_code ignored;
  try {
    if (run_program(words, "install a JDK, 8 or later, or set JAVA_HOME to one").status != exit_done) {
      throw_usage(
          "the launcher needs all of Hadoop 3's client; unset HADOOP_CLASSPATH, or set it to `hadoop classpath`");
    }
  } catch (const Error&) {
    fs::remove_all(staging, ignored);
    throw;
  }
  fs::rename(staging, classes_, ignored);
  fs::remove_all(staging, ignored);
}

Shipment Launcher::own_files() const {
  Shipment shipment;
  shipment.add_file("run-weir", sources_ / "run-weir");
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(classes_)) {
    if (entry.is_directory()) continue;
    shipment.add_file("classes" / entry.path().lexically_relative(classes_), entry.path());
  }
  return shipment;
}

Launcher::Outcome Launcher::run(const std::string& action, const Options& facts) const {
  std::vector<std::string> words{tool("JAVA_HOME", "java"), "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"};
  words.insert(words.end(), {"-Dhadoop.root.logger=ERROR,console", "-cp", classes_.string() + ":" + hadoop_class_path_,
                             "weir.yarn.Launcher", "action=" + action, "local-folder=" + local_folder()});
  for (const auto& [key, value] : facts) words.push_back(key + "=" + value);
  return run_program(words, "install Java, 8 or later, or set JAVA_HOME");
}

}  // namespace weir::yarn

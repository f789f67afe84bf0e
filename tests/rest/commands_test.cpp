// The cluster commands, as real processes against a scripted cluster.
#include <csignal>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/rest/fake_cluster.hpp"

namespace weir::test {
namespace {

using Catch::Contains;
using Action = Operation::Kind;
using Words = std::vector<std::string>;

/// The `weir` binary, in a folder of its own. Its output waits in a pipe until finish().
class Weir {
 public:
  Weir(const FakeCluster& cluster, Words words) {
    words.insert(words.begin() + 1, {"--cluster", cluster.url()});
    words.insert(words.begin(), WEIR_BINARY);
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    std::array<int, 2> ends{};
    REQUIRE(::pipe2(ends.data(), O_CLOEXEC) == 0);
    output_ = Descriptor(ends[0]);
    const Descriptor write_end(ends[1]);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_addchdir_np(&actions, folder.path().c_str());
    ::posix_spawn_file_actions_adddup2(&actions, write_end.get(), STDOUT_FILENO);
    ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "stderr", O_WRONLY | O_CREAT, 0600);
    REQUIRE(::posix_spawn(&process_, WEIR_BINARY, &actions, nullptr, arguments.data(), environ) == 0);
    ::posix_spawn_file_actions_destroy(&actions);
  }

  void send(int signal) const { ::kill(process_, signal); }
  void close_output() { output_ = Descriptor(); }

  /// Returns the exit status.
  int finish() {
    out = read_to_end(output_);
    int status = 0;
    ::waitpid(process_, &status, 0);
    err = local_storage().read_all(folder / "stderr");
    UNSCOPED_INFO(err);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  TemporaryFolder folder;
  std::string out;
  std::string err;

 private:
  pid_t process_ = 0;
  Descriptor output_;
};

Words run(Words flags = {}) {
  flags.insert(flags.begin(), {"run", WEIR_EXAMPLE});
  flags.insert(flags.end(), {"--", "--input", "books"});
  return flags;
}

TEST_CASE("a detached run sends the job with absolute folders, and prints its id") {
  FakeCluster cluster({.after_submit = [](Script& script) {
    script.job().state = JobState::initializing;
    script.job().missing_slots = 3;
    script.job().waiting_for = "It lacks 3.";
  }});
  Weir weir(cluster,
            run({"--detach", "-p", "9", "-D", "state.checkpoints.dir=c", "--from", "s", "--allow-dropped-state"}));
  REQUIRE(weir.finish() == 0);
  const Submission sent = cluster.seen().submissions.at(0);
  CHECK(weir.out == sent.id + "\n");
  CHECK_THAT(weir.err, Contains("It lacks 3."));
  CHECK(sent.package.options == Options{{"state.checkpoints.dir", weir.folder / "c"},
                                        {"parallelism.default", "9"},
                                        {"execution.state-recovery.ignore-unclaimed-state", "true"}});
  CHECK(sent.rerun.from == weir.folder / "s");
  CHECK(sent.package.graph.slots() == 9);
  CHECK((sent.package.library == local_storage().read_all(WEIR_EXAMPLE)));
  CHECK_FALSE(sent.is_attached);
}

TEST_CASE("a refusal shows at submission, with its exit status") {
  const ErrorKind kind = GENERATE(ErrorKind::usage, ErrorKind::permanent);
  const FakeCluster cluster({.before_call =
                                 [&](Script& script) {
                                   if (script.calls == 5) script.job().state = JobState::failed;
                                   if (script.calls == 5)
                                     script.job().failures = {{.kind = kind, .message = "not shared"}};
                                 },
                             .after_submit = [](Script& script) { script.job().state = JobState::initializing; }});
  Weir weir(cluster, run(GENERATE(Words{}, Words{"--detach"})));
  CHECK(weir.finish() == (kind == ErrorKind::usage ? 2 : 1));
  CHECK(weir.out.empty());
  CHECK_THAT(weir.err, Catch::EndsWith("weir: not shared\n") && !Contains("restarting"));
}

TEST_CASE("an attached run keeps in touch while its output is blocked, and prints every row after the end") {
  std::string rows;
  for (int row = 0; row < 1'300'000; ++row) rows += std::to_string(row) + "\n";
  FakeCluster cluster({.printed = rows, .after_submit = [](Script& script) {
                         script.job().state = JobState::finished;
                         script.job().counters.records_in = 1234;
                         script.job().notices = {"resuming"};
                         script.job().failures = {{.message = "lost a node"}};
                       }});
  Weir weir(cluster, run());
  cluster.wait_until([](const Script& script) { return script.keep_alives >= 2; });
  CHECK(weir.finish() == 0);
  CHECK((weir.out == rows));
  CHECK_THAT(weir.err,
             Contains("weir: resuming\nweir: restarting after a failure: lost a node\nweir: finished: 1,234"));
  CHECK(cluster.seen().submissions.at(0).package.graph.vertices.back().parallelism == 0);
}

TEST_CASE("a closed output cancels a job only if it has no lasting output") {
  const bool is_lasting = GENERATE(false, true);
  FakeCluster cluster({.printed = std::string(1'000'000, '\n'),
                       .after_submit = [&](Script& script) { script.job().outline.has_lasting_output = is_lasting; }});
  Weir weir(cluster, run());
  weir.close_output();
  CHECK(weir.finish() == (is_lasting ? 1 : 0));
  CHECK(cluster.seen().operations.size() == (is_lasting ? 0 : 1));
}

TEST_CASE("the first signal stops a job, and the second cancels it") {
  const bool stops = GENERATE(true, false);
  FakeCluster cluster({.after_operate = [&](Script& script) {
    const Action kind = script.operations.back().kind;
    if (kind == Action::cancel) script.job().state = JobState::cancelled;
    if (kind != Action::stop || !stops) return;
    script.job().state = JobState::finished;
    script.job().savepoint = "/s";
  }});
  Weir weir(cluster, run());
  cluster.wait_until([](const Script& script) { return !script.submissions.empty(); });
  weir.send(SIGTERM);
  cluster.wait_until([](const Script& script) { return !script.operations.empty(); });
  if (!stops) weir.send(SIGINT);
  CHECK(weir.finish() == (stops ? 0 : 1));
  CHECK_THAT(weir.err, Contains(stops ? "--from /s\n" : "cancelled: "));
}

TEST_CASE("each operation reaches the cluster and prints its result") {
  FakeCluster cluster(one_job());
  const auto sent_by = [&](const Words& words, Action kind) {
    Weir weir(cluster, words);
    CHECK(weir.finish() == 0);
    const Script seen = cluster.seen();
    const std::string& savepoint = seen.view.jobs[0].operations.back().savepoint;
    CHECK(weir.out == (savepoint.empty() ? "" : savepoint + "\n"));
    CHECK(seen.operations.back().kind == kind);
    return seen.operations.back();
  };
  CHECK_THAT(sent_by({"savepoint", "012", "--savepoint-dir", "s"}, Action::savepoint).folder, Catch::Matches("/.+/s"));
  CHECK(sent_by({"rescale", "totals", "-p", "5"}, Action::rescale).parallelism == 5);
  CHECK(sent_by({"upgrade", "totals", WEIR_EXAMPLE}, Action::upgrade).keeps_arguments);
  CHECK_FALSE(sent_by({"upgrade", "totals", WEIR_EXAMPLE, "--", "--input", "x"}, Action::upgrade).keeps_arguments);
  sent_by({"stop", "totals"}, Action::stop);
  sent_by({"stop", "totals", "--drain"}, Action::drain);
  sent_by({"cancel", job_id}, Action::cancel);

  cluster.change([](Script& script) {
    script.after_operate = [](Script& now) { now.job().operations.back().failure = {.message = "no fit"}; };
  });
  Weir failing(cluster, {"upgrade", "totals", WEIR_EXAMPLE});
  CHECK(failing.finish() == 1);
  CHECK(failing.err == "weir: no fit\n");
}

TEST_CASE("list and status print text or the API's JSON") {
  Script script = one_job();
  script.job().state = JobState::failed;
  script.job().checkpoint_folder = "/kept";
  script.job().failures = {{.message = "it crashed", .stack_trace = "#0 tally"}};
  const FakeCluster cluster(script);
  const auto output = [&](const Words& words) {
    Weir weir(cluster, words);
    CHECK(weir.finish() == 0);
    return weir.out;
  };
  CHECK_THAT(output({"list"}), Contains(job_id + "  FAILED"));
  CHECK(output({"list", "--json"}) == ask(cluster, "GET /jobs/overview").body);
  CHECK_THAT(output({"status", "totals"}), Contains("/kept") && Contains("it crashed\n#0 tally\n"));
  CHECK_THAT(output({"status", "totals", "--json"}), Contains(R"("state":"FAILED")"));
}

TEST_CASE("wrong usage is refused before the cluster is asked") {
  FakeCluster cluster(one_job());
  Weir weir(cluster,
            GENERATE(run({"--dry-run"}), run({"--report", "r"}), run({"--savepoint", "s"}), run({"--json"}),
                     Words{"run", WEIR_EXAMPLE}, Words{"rescale", "totals"}, Words{"upgrade", "totals", "absent.so"},
                     Words{"upgrade", "totals", WEIR_EXAMPLE, "-D", "no.such=1"}));
  CHECK(weir.finish() == 2);
  CHECK(cluster.seen().calls == 0);
}

}  // namespace
}  // namespace weir::test

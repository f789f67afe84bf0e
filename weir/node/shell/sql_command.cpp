#include "weir/node/shell/sql_command.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <clocale>
#include <csignal>

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "weir/core/descriptor.hpp"
#include "weir/core/status_line.hpp"
#include "weir/node/run_command.hpp"
#include "weir/node/shell/line_editor.hpp"
#include "weir/sql/session.hpp"
#include "weir/sql/syntax/lexer.hpp"
#include "weir/sql/syntax/parser.hpp"

namespace weir {
namespace {

using Kind = sql::ast::Statement::Kind;

constexpr const char* help =
    "A statement ends with ';'. Try SELECT * FROM 'file.csv' LIMIT 10; or SHOW TABLES; or DESCRIBE name;\n"
    "Ctrl-C ends a query or drops a statement, Ctrl-R searches the history, and Ctrl-D or QUIT leaves.\n";

std::atomic<pid_t> running_job = 0;
std::atomic<bool> was_interrupted = false;

void on_interrupt(int signal, siginfo_t* info, void* /*context*/) {
  was_interrupted = true;
  // A terminal has sent it to the job too.
  if (const pid_t job = running_job; job > 0 && info->si_code != SI_KERNEL) ::kill(job, signal);
}

void catch_interrupts() {
  struct sigaction action {};
  action.sa_sigaction = on_interrupt;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGINT, &action, nullptr);
}

/// A job takes over its process's signals and may have to end it, so each gets one. The shell starts no thread.
int in_own_process(FunctionRef<int()> work) {
  const pid_t child = ::fork();
  if (child < 0) throw_system("start a process for the query", errno);
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    std::signal(SIGINT, SIG_DFL);
    if (was_interrupted) ::_exit(exit_failed);  // It came too early for the job to see it.
    std::setlocale(LC_CTYPE, "C");
    ::_exit(exit_status_of(work));
  }
  running_job = child;
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  running_job = 0;
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  show_status_line("");
  spdlog::error("the query was ended by signal {}", WTERMSIG(status));
  return exit_failed;
}

/// It stops soon after the parser's limit, which then refuses the text.
std::string read_script(int descriptor, const std::string& name) {
  std::string text;
  std::array<char, 1U << 16U> buffer{};
  while (text.size() <= sql::max_script_bytes) {
    const ssize_t size = ::read(descriptor, buffer.data(), buffer.size());
    if (size < 0) throw_system("read " + name, errno);
    if (size == 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return text;
}

/// The text's only word, in upper case and without semicolons; empty for blanks and comments, and ";" for anything
/// else.
std::string lone_word(std::string_view text) {
  std::string word;
  for (const sql::syntax::Token& token : sql::syntax::tokenize(text).all) {
    if (token.kind == sql::syntax::Token::Kind::end || token.in(text) == ";") continue;
    if (!word.empty()) return ";";
    word = sql::syntax::upper_case(token.in(text));
  }
  return word;
}

class SqlCommand final : public Command {
 public:
  void declare(Parameters& parameters) override {
    parameters.text("-e,--execute", "STATEMENTS", "Run these statements, and exit", statements_);
    parameters.text("-f,--file", "FILE", "Run the statements of this file, and exit", file_);
    parameters.exclusive({"--execute", "--file"});
    parameters.texts("-i,--init", "FILE", "Run this file first", init_files_);
    job_.declare_settings(parameters);
  }

  int execute() override {
    configure_log(new_job().settings().log);
    for (const std::string& path : init_files_) {
      if (const int status = run_file(path); status != exit_done) return status;
    }
    if (!statements_.empty()) return run("-e", statements_);
    if (!file_.empty()) return run_file(file_);
    if (::isatty(STDIN_FILENO) == 0) return run("stdin", read_script(STDIN_FILENO, "the standard input"));
    converse();
    return exit_done;
  }

 private:
  Job new_job() const { return Job({}, {}, job_.overrides()); }

  int run_file(const std::string& path) {
    if (!local_storage().stat(path)) throw_usage("there is no script at " + path);
    return run(path, read_script(Descriptor::open(path, O_RDONLY).get(), path));
  }

  /// Stops at the first statement that fails or is interrupted.
  int run(std::string name, std::string text) {
    catch_interrupts();
    was_interrupted = false;
    for (const sql::ast::Statement& statement : sql::parse_script(std::move(name), std::move(text))) {
      if (const int status = run(statement); status != exit_done) return status;
      if (was_interrupted) return exit_failed;
    }
    return exit_done;
  }

  int run(const sql::ast::Statement& statement) {
    const bool is_job =
        statement.kind == Kind::query || statement.kind == Kind::insert || statement.kind == Kind::group;
    const bool fills_new_table = statement.kind == Kind::create_table && statement.query;
    if (is_job || fills_new_table) {
      const int status = in_own_process([&] { return run_job(statement); });
      if (is_job || status != exit_done) return status;
    }
    Job job = new_job();
    sql::Session session(job, state_);
    print_clear_of_status_line(session.execute(statement));
    state_ = session.state();
    return exit_done;
  }

  int run_job(const sql::ast::Statement& statement) const {
    JobOptions options = job_;
    options.path = "shell.sql";
    options.builder = [&](Job& job) {
      sql::Session session(job, state_);
      session.execute(statement);
      session.finish();
      return std::string();
    };
    return run_once(LoadedJob(options));
  }

  void converse() {
    std::setlocale(LC_CTYPE, "");
    catch_interrupts();
    write_all(STDERR_FILENO, help, "the standard error");
    LineEditor editor(Settings().checkpoint_folder + "/sql-history", was_interrupted);
    for (std::string text;;) {
      const LineEditor::Outcome outcome = editor.read(text.empty() ? "weir> " : "   -> ", text);
      if (outcome != LineEditor::Outcome::line) {
        write_all(STDERR_FILENO, "\n", "the standard error");
        if (outcome == LineEditor::Outcome::end_of_input) return;
        text.clear();
      }
      const std::string word = lone_word(text);
      if (word == "QUIT" || word == "EXIT") return;
      if (word == "HELP") {
        write_all(STDERR_FILENO, help, "the standard error");
      } else if (!word.empty()) {
        if (!sql::is_complete(text)) continue;
        editor.remember(text.substr(0, text.find_last_not_of('\n') + 1));
        exit_status_of([&] { return run("input", text); });
      }
      text.clear();
    }
  }

  JobOptions job_;
  std::string statements_;
  std::string file_;
  std::vector<std::string> init_files_;
  sql::SessionState state_;
};

}  // namespace

std::unique_ptr<Command> make_sql_command() { return std::make_unique<SqlCommand>(); }

}  // namespace weir

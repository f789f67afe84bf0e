#include "weir/node/explain_command.hpp"

#include "weir/actors/operator_chain.hpp"
#include "weir/connectors/remote/routing_storage.hpp"
#include "weir/node/loaded_job.hpp"

namespace weir {
namespace {

class ExplainCommand final : public Command {
 public:
  void declare(Parameters& parameters) override { options_.declare(parameters); }

  int execute() override {
    const LoadedJob job(options_);
    const std::unique_ptr<Environment> environment = make_routing_environment(job.settings().stores);
    const Plan plan = job.plan(job.settings(), *environment, "late");
    declared_states(plan, *environment);  // throws for a job that could not start
    environment->print(explain(plan));
    return exit_done;
  }

 private:
  JobOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace weir

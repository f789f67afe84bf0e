#include "weir/node/setup/usage.hpp"

#include "weir/core/text.hpp"

namespace weir {
namespace {

class UsageRecorder final : public Parameters {
 public:
  explicit UsageRecorder(CommandUsage& usage) : usage_(usage) {}

  void text(const std::string& name, const std::string& placeholder, const std::string& help,
            std::string& /*value*/) override {
    add(name, placeholder, help);
  }
  void texts(const std::string& name, const std::string& placeholder, const std::string& help,
             std::vector<std::string>& /*values*/) override {
    add(name, placeholder, help).repeats = true;
  }
  void number(const std::string& name, const std::string& help, std::optional<std::uint64_t>& /*value*/,
              std::optional<std::uint64_t> if_bare) override {
    add(name, if_bare ? "[N]" : "N", help).may_be_bare = if_bare.has_value();
  }
  void flag(const std::string& name, const std::string& help, bool& /*value*/) override { add(name, "", help); }
  void exclusive(const std::vector<std::string>& names) override { usage_.exclusive.push_back(names); }
  void apart(const std::vector<std::string>& names, const std::vector<std::string>& others) override {
    usage_.apart.emplace_back(names, others);
  }
  void job_arguments(std::vector<std::string>& /*values*/) override { usage_.takes_job_arguments = true; }

 private:
  ParameterUsage& add(const std::string& name, const std::string& placeholder, const std::string& help) {
    auto& list = name.starts_with('-') ? usage_.options : usage_.positionals;
    return list.emplace_back(ParameterUsage{split_list(name, ','), placeholder, help});
  }

  CommandUsage& usage_;
};

}  // namespace

CommandUsage usage_of(const CommandEntry& entry) {
  CommandUsage usage;
  UsageRecorder recorder(usage);
  entry.make()->declare(recorder);
  return usage;
}

}  // namespace weir

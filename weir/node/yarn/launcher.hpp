// Runs the Java program in deploy/yarn, which does all the talking to Hadoop. It is installed as source and compiled on
// first use, so that Weir builds without Java.
#pragma once

#include <filesystem>
#include <string>

#include "weir/core/settings.hpp"
#include "weir/node/yarn/shipment.hpp"

namespace weir::yarn {

/// Holds the compiled launcher, and a folder with the certificate and the token of each session.
std::string local_folder();

class Launcher {
 public:
  struct Outcome {
    int status = 0;  // as for `weir` itself; the launcher has said why on standard error
    std::string output;
  };

  /// Throws if Java, Hadoop or the launcher's source is missing.
  Launcher();

  /// What the containers need of it.
  Shipment own_files() const;
  /// SIGINT and SIGTERM go to the launcher meanwhile, so that it can undo a start.
  Outcome run(const std::string& action, const Options& facts) const;

 private:
  void compile() const;

  std::filesystem::path sources_;
  std::string hadoop_class_path_;
  std::filesystem::path classes_;
};

}  // namespace weir::yarn

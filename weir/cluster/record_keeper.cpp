#include "weir/cluster/record_keeper.hpp"

#include "weir/core/log.hpp"

namespace weir {

RecordKeeper::RecordKeeper(JobRecord record, bool is_stored, std::shared_ptr<JobStore> store, const Agenda& parent,
                           Action on_stored)
    : record_(std::move(record)),
      store_(std::move(store)),
      agenda_(parent.loop(), parent.environment()),
      on_stored_(std::move(on_stored)),
      may_be_stored_(is_stored),
      stored_operations_(record_.view.operations) {
  if (!is_stored) commit();
}

void RecordKeeper::save() {
  // Posted, so that one write covers all the changes of this step.
  if (version_++ == stored_version_) agenda_.post([this] { write(); });
}

void RecordKeeper::commit() {
  save();
  needed_version_ = version_;
}

void RecordKeeper::when_committed(Completion then) {
  is_committed() ? then(std::nullopt) : waiting_.push_back(std::move(then));
}

void RecordKeeper::write() {
  static constexpr Duration retry_delay{250};
  const auto copy = std::make_shared<const JobRecord>(record_);
  const auto done = [this, copy, version = version_](const std::optional<Error>& error) {
    has_given_up_ = error && error->kind() != ErrorKind::transient && !may_be_stored_;
    may_be_stored_ = !has_given_up_;
    if (error && !has_given_up_) {
      if (std::exchange(trouble_, error->what()).empty()) {
        const LogSubject about(record_.view.id);
        agenda_.environment().warn("cannot store the job for now: " + trouble_);
      }
      return agenda_.after(retry_delay, [this] { write(); });
    }
    if (!error) {
      trouble_.clear();
      stored_version_ = version;
      stored_operations_ = copy->view.operations;
      if (is_writing()) write();
    }
    if (is_committed() || error) {
      for (const Completion& then : std::exchange(waiting_, {})) then(error);
    }
    on_stored_();
  };
  const auto save = [store = store_, copy, is_retry = !trouble_.empty()] {
    // A file that the Coordinator may have accepted has to stay, so none is added while that is out of reach.
    if (is_retry) store->confirm_term();
    store->save(*copy);
  };
  agenda_.run_blocking(save, done);
}

}  // namespace weir

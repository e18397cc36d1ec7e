#include "bootstrap/agree.hpp"

#include <cstdio>

namespace cohort::bootstrap {

Agreement::Agreement(Oob &oob, const std::optional<Error> &failure, int64_t own_value)
    : oob_(oob),
      words_{failure ? oob.size() - oob.rank() : 0, failure ? 0 : 1, own_value, ~own_value},
      failure_(failure) {
  static_cast<void>(oob_.max(words_));
}

bool Agreement::poll() {
  if (!oob_.test()) return false;
  if (words_[ranks_from_first_failure] == 0) return true;
  const int reporter = oob_.size() - static_cast<int>(words_[ranks_from_first_failure]);
  if (!record_) {
    FailureRecord &report = record_.emplace(FailureRecord{});
    if (oob_.rank() == reporter) {
      report.result = failure_->result();
      std::snprintf(report.text.data(), report.text.size(), "%s", failure_->what());
    }
    static_cast<void>(oob_.broadcast(&report, sizeof report, reporter));
    return false;
  }
  record_->text.back() = 0;
  if (words_[some_succeeded] == 0) fail(record_->result, record_->text.data());
  fail(record_->result, "on rank ", reporter, ": ", record_->text.data());
}

Bounds agree(Oob &oob, const std::optional<Error> &failure, int64_t value) {
  Agreement agreement(oob, failure, value);
  progress::wait_until([&] { return agreement.poll(); });
  return agreement.bounds();
}

}  // namespace cohort::bootstrap

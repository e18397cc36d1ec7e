#include "profile/job.hpp"

#include <algorithm>
#include <cstdio>

#include "profile/report.hpp"
#include "profile/trace.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/serialize.hpp"

namespace cohort::profile {
namespace {

// A rank on which a step fails still takes its part in the tree, or the others would wait for ever.
class Steps {
 public:
  explicit Steps(const char *output) : output_(output) {}

  // Skips the step if an earlier one has failed.
  template <class Step>
  void run(Step step) noexcept {
    try {
      if (!has_failed_) step();
    } catch (...) {
      has_failed_ = true;
      print_line({"warning: the ", output_, " is incomplete: ", current_error().what()});
    }
  }

 private:
  const char *output_;
  bool has_failed_ = false;
};

std::string name_of(const bootstrap::PeerTable &peer_table, int world_rank) {
  for (int rank = 0; rank < std::ssize(peer_table); ++rank) {
    if (peer_table.world_rank_of(rank) == world_rank)
      return concat("rank ", world_rank, " (on ", peer_table.host_of(rank), ")");
  }
  return concat("rank ", world_rank);
}

void gather_report(Job &job, int64_t ended) {
  Tree &tree = *job.tree;
  Steps steps("report");
  Summary summary{1, static_cast<double>(ended - job.began) * 1e-9, job.groups, {}, {}, {}};
  for (const auto &entry : job.accounts) steps.run([&] { summary.merge(entry.second.summary()); });
  std::string bytes;
  tree.receive([&](std::string_view piece) {
    steps.run([&] {
      bytes += piece;
      if (!piece.empty() || bytes.empty()) return;
      summary.merge(deserialized<Summary>(bytes));
      bytes.clear();
    });
  });
  if (tree.rank() == 0) {
    const auto in_words = [&](int rank) { return name_of(job.peer_table, rank); };
    return steps.run([&] { std::fputs(report_on(summary, in_words).c_str(), stderr); });
  }
  steps.run([&] { tree.send(serialized(summary)); });
  tree.end_stream();
}

void gather_trace(Job &job) {
  Tree &tree = *job.tree;
  // Otherwise rank 0 could hold the file's lock while some rank is still in another job, which needs it.
  tree.barrier();
  Steps steps("trace");
  int64_t origin = 0;
  if (job.file) steps.run([&] { origin = job.file->begin(); });
  tree.broadcast(origin);
  if (origin == 0) return;
  const auto pass_on = [&](std::string_view piece) { job.file ? job.file->write(piece) : tree.send(piece); };
  const TracedRank rank{job.peer_table.host_of(tree.rank()), job.peer_table.process_of(tree.rank()),
                        origin + job.clock_lead};
  for (auto &entry : job.accounts) steps.run([&] { write_track(entry.second, rank, pass_on); });
  tree.receive(pass_on);
  job.file ? job.file->end() : tree.end_stream();
}

void end(Job &job) noexcept {
  job.file.reset();
  job.tree.reset();
}

}  // namespace

void Job::take_in(Job &other) noexcept {
  began = std::min(began, other.began);
  groups += other.groups;
  // Every job has an account under the empty key.
  auto others = other.accounts.extract(Key());
  others.key().digest = other.key.digest;
  accounts.insert(std::move(others));
  accounts.merge(other.accounts);
  end(other);
}

void Job::gather(int64_t ended) noexcept {
  if (outputs.has_report) Steps("report").run([&] { gather_report(*this, ended); });
  if (outputs.has_trace) Steps("trace").run([&] { gather_trace(*this); });
  end(*this);
}

}  // namespace cohort::profile

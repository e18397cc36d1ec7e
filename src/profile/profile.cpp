#include "profile/profile.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "bootstrap/attempt.hpp"
#include "profile/job.hpp"
#include "support/hash.hpp"
#include "support/timing.hpp"

namespace cohort::profile {
namespace {

// Of a job on one rank. Further groups share one more.
constexpr size_t most_accounts = 1000;

// Neither is ever destroyed: programs end MPI from exit handlers, and may wait for a finished request after that.
constinit Process process;
constinit std::list<Job> *jobs = nullptr;
constinit std::mutex mutex;

// Fewer in a large group, so that the file stays one that a viewer can load.
size_t most_events(const NewGroup &group) {
  if (group.settings.trace.empty()) return 0;
  return std::clamp<size_t>((size_t{1} << 20) / group.peer_table.size(), 1, size_t{1} << 16);
}

template <class Value, class Column>
std::vector<Value> column_of(const bootstrap::PeerTable &peer_table, Column column) {
  std::vector<Value> values(peer_table.size());
  for (size_t rank = 0; rank < values.size(); ++rank) values[rank] = (peer_table.*column)(static_cast<int>(rank));
  return values;
}

std::vector<uint64_t> sorted_processes_of(const NewGroup &group) {
  std::vector<uint64_t> processes = column_of<uint64_t>(group.peer_table, &bootstrap::PeerTable::process_of);
  std::ranges::sort(processes);
  return processes;
}

Job *job_of(const Account &account) {
  const std::lock_guard lock(mutex);
  for (Job &job : *jobs) {
    const auto found = job.accounts.find(account.identity().key);
    if (found != job.accounts.end() && &found->second == &account) return &job;
  }
  return nullptr;
}

// The one that all ranks of the group are most likely in, or NULL.
Job *likeliest_job(const NewGroup &group) {
  if (group.parent != nullptr) return job_of(*group.parent);
  const std::vector<uint64_t> processes = sorted_processes_of(group);
  const std::lock_guard lock(mutex);
  if (jobs == nullptr) jobs = new std::list<Job>;
  Job *widest = nullptr;
  for (Job &job : *jobs) {
    if (job.outputs != outputs_of(group.settings)) continue;
    if (job.processes == processes) return &job;
    if (widest == nullptr) widest = &job;
  }
  return widest;
}

// Collective.
Job &make_job(const NewGroup &group) {
  const int rank = group.oob.rank();
  std::list<Job> made;
  std::vector<int64_t> clocks;
  bootstrap::agree(group.oob, [&] {
    Job &job = made.emplace_back();
    job.outputs = outputs_of(group.settings);
    job.processes = sorted_processes_of(group);
    job.peer_table = group.peer_table;
    Identity others;
    others.world_rank = group.peer_table.world_rank_of(rank);
    job.accounts.try_emplace(Key(), process, std::move(others), most_events(group));
    if (rank == 0 && job.outputs.has_trace) job.file.emplace(group.settings.trace);
    clocks.resize(group.peer_table.size());
  });
  Job &job = made.front();
  bootstrap::agree(group.oob, [&] { job.tree->connect(group.comm); });
  // Aligns the clocks: all ranks leave an agreement at about the same time, and a node has one clock.
  job.began = clocks[static_cast<size_t>(rank)] = now();
  group.oob.allgather(clocks.data(), sizeof(int64_t)).wait();
  job.clock_lead = clocks[static_cast<size_t>(group.peer_table.node_ranks().front())] - clocks[0];
  job.key = {-std::ssize(clocks), mix(digest_of(job.processes), static_cast<uint64_t>(clocks[0]))};
  const std::lock_guard lock(mutex);
  jobs->merge(made, [](const Job &a, const Job &b) { return a.key < b.key; });
  return job;
}

Account &account_in(Job &job, const NewGroup &group, uint64_t name) noexcept {
  const std::lock_guard lock(mutex);
  if (group.oob.rank() == 0) ++job.groups;
  try {
    Identity identity = identity_of(column_of<int>(group.peer_table, &bootstrap::PeerTable::world_rank_of),
                                    group.oob.rank(), name, job.key.digest);
    identity.tag = group.tag;
    identity.has_inherited_tag = group.has_inherited_tag;
    const Key key = identity.key;
    if (job.accounts.size() <= most_accounts || job.accounts.contains(key))
      return job.accounts.try_emplace(key, process, std::move(identity), most_events(group)).first->second;
  } catch (const std::bad_alloc &) {  // The group is counted among the others.
  }
  return job.accounts.find(Key())->second;
}

}  // namespace

Account &open_account(const NewGroup &group) {
  Job *job = nullptr;
  bootstrap::Attempt attempt;
  attempt.run([&] { job = likeliest_job(group); });
  auto id = static_cast<int64_t>(job != nullptr ? job->key.digest : 0);
  int64_t inverted_id = ~id;
  // The ranks may differ in the tag.
  auto name = static_cast<int64_t>(mix(digest_of_text(group.tag), group.has_inherited_tag ? 1 : 0));
  attempt.conclude(group.oob, {&id, &inverted_id, &name});
  if (job == nullptr || id != ~inverted_id) job = &make_job(group);
  Account &account = account_in(*job, group, static_cast<uint64_t>(name));
  account.note_new_group();
  timing::turn_on();
  return account;
}

// All ranks take their jobs in one order, the largest first, so none waits for a rank that is waiting in another.
void finish_jobs() noexcept {
  const std::lock_guard lock(mutex);
  if (jobs == nullptr) return;
  const int64_t ended = now();
  for (Job &job : *jobs) {
    if (job.tree == nullptr) continue;
    for (Job &other : *jobs) {
      if (&other != &job && other.tree != nullptr && other.outputs == job.outputs &&
          std::ranges::includes(job.processes, other.processes))
        job.take_in(other);
    }
    job.gather(ended);
  }
}

}  // namespace cohort::profile

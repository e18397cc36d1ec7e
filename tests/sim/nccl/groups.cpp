// Groups: calls gather on their thread until the outermost end, which launches them as one kernel on each GPU.
#include <unistd.h>

#include <algorithm>
#include <bitset>
#include <list>

#include "tests/sim/nccl/nccl.hpp"

namespace gpusim::nccl {
namespace {

struct Group {
  int depth = 0;
  ncclResult_t error = ncclSuccess;
  std::vector<Operation> operations;
  std::vector<Job> jobs;
};

Group &this_group() {
  thread_local Group group;
  return group;
}

std::string &last_reason() {
  static auto *const only = new std::string;
  return *only;
}

// One GPU's share of a group. A communicator's collectives go in order, as do the messages of one peer and direction.
struct Kernel {
  std::list<Operation> operations;
  bool loses_network = fault_is("nccl-async");
  Patience patience;

  bool operator()() {
    for (size_t before = 0; std::exchange(before, operations.size()) != operations.size();) {
      std::set<std::tuple<const Communicator *, Kind, int>> busy_lanes;
      std::string obstacles;
      operations.remove_if([&](Operation &operation) {
        const bool message = operation.is_message();
        const std::tuple lane(operation.communicator.get(), message ? operation.signature.kind : Kind::all_reduce,
                              message ? operation.peer : 0);
        if (busy_lanes.contains(lane)) return false;
        if (step(operation, obstacles)) return true;
        busy_lanes.insert(lane);
        return false;
      });
      if (!obstacles.empty()) patience.waiting_for(obstacles);
    }
    return operations.empty();
  }

  // After an asynchronous error an operation ends only with its communicator's abort.
  bool step(Operation &operation, std::string &obstacles) const {
    Communicator &communicator = *operation.communicator;
    if (communicator.self().aborted) return true;
    if (loses_network) communicator.state = ncclSystemError;
    if (communicator.state == ncclSystemError || communicator.state == ncclRemoteError) {
      obstacles += text("\n  ", operation.describe(), " has failed, and nobody aborts its communicator");
      return false;
    }
    // Read first, since a peer may do its part and then abort.
    std::bitset<max_ranks> aborted;
    for (int rank = 0; rank < communicator.size; ++rank) aborted[rank] = communicator.clique.member(rank).aborted;
    const std::optional<int> awaited = operation.step();
    if (awaited && aborted[*awaited]) communicator.state = ncclRemoteError;
    if (awaited) obstacles += text("\n  ", operation.describe(), " waits for rank ", *awaited);
    return !awaited;
  }
};

bool is_with_self(const Operation &operation) {
  return operation.is_message() && operation.peer == operation.communicator->rank;
}

void check_self_sends(const std::vector<Operation> &operations) {
  std::map<const Communicator *, std::array<std::vector<size_t>, 2>> sizes;
  for (const Operation &operation : operations) {
    if (!is_with_self(operation)) continue;
    sizes[operation.communicator.get()][operation.signature.kind == Kind::send ? 0 : 1].push_back(
        operation.input.size() + operation.output.size());
  }
  for (const auto &[communicator, sides] : sizes) {
    if (sides[0] != sides[1])
      violation("rank ", communicator->rank, "'s sends to itself lack equal receives in their group");
  }
}

// The operations of a group run in no particular order.
void check_independence(const std::vector<Operation> &operations) {
  for (const Operation &writer : operations) {
    for (const Operation &other : operations) {
      const bool no_op = is_with_self(writer) && is_with_self(other) && writer.output.data() == other.input.data();
      if (&writer != &other && !no_op &&
          (overlap(writer.output, other.input) || overlap(writer.output, other.output))) {
        violation(writer.describe(), " writes memory that ", other.describe(), " uses in the same group");
      }
    }
  }
}

// Each has connections of its own. The real choice depends on the machine, too.
size_t algorithm_of(const Signature &call) {
  enum : size_t { ring, tree, in_switch, direct };
  if (call.kind == Kind::broadcast || call.kind == Kind::reduce) return ring;
  if (call.kind == Kind::gather || call.kind == Kind::scatter || call.kind == Kind::all_to_all) return direct;
  return call.count * size_of(call.type) >= 32768 ? in_switch : call.kind == Kind::all_reduce ? tree : ring;
}

// Returns who has not yet offered, or confirmed, its end of a connection.
std::string missing_ends(const std::vector<Operation> &operations, std::atomic<bool> Channel::*sender,
                         std::atomic<bool> Channel::*receiver) {
  std::string missing;
  for (const Operation &operation : operations) {
    const Communicator &communicator = *operation.communicator;
    refuse_unless(!communicator.self().aborted, "the communicator's abort flag is set", ncclInternalError);
    const auto need = [&](const std::atomic<bool> &connected, int peer) {
      // A rank that never got as far as calling its peers leaves them waiting.
      const Member &member = communicator.clique.member(peer);
      refuse_unless(!member.aborted || member.failed_to_connect || connected, "a peer has aborted", ncclRemoteError);
      if (!connected) missing += text("\n  the host waits in ", operation.describe(), " to connect to rank ", peer);
    };
    if (operation.signature.kind == Kind::send) {
      need(communicator.clique.channel(communicator.rank, operation.peer).*receiver, operation.peer);
    } else if (operation.signature.kind == Kind::recv) {
      need(communicator.clique.channel(operation.peer, communicator.rank).*sender, operation.peer);
    } else {
      for (int rank = 0; rank < communicator.size; ++rank)
        need(communicator.clique.member(rank).connected[algorithm_of(operation.signature)], rank);
    }
  }
  return missing;
}

void mark_own_end(const Operation &operation, std::atomic<bool> Channel::*sender,
                  std::atomic<bool> Channel::*receiver) {
  const Communicator &communicator = *operation.communicator;
  if (operation.signature.kind == Kind::send) {
    communicator.clique.channel(communicator.rank, operation.peer).*sender = true;
  } else if (operation.signature.kind == Kind::recv) {
    communicator.clique.channel(operation.peer, communicator.rank).*receiver = true;
  } else {
    communicator.self().connected[algorithm_of(operation.signature)] = true;
  }
}

// The first use of a peer needs that peer's host, which answers only once it has all of its own group's connections.
// Returns who is still missing.
std::string connect(const std::vector<Operation> &operations) {
  std::string missing = missing_ends(operations, &Channel::sender_connected, &Channel::receiver_connected);
  if (!missing.empty()) return missing;
  for (const Operation &each : operations) mark_own_end(each, &Channel::sender_confirmed, &Channel::receiver_confirmed);
  return missing_ends(operations, &Channel::sender_confirmed, &Channel::receiver_confirmed);
}

// The kernel waits for all of its streams, and they all wait for it.
void launch(const std::vector<Operation> &operations, const Kernel &model) {
  std::map<int, Kernel> kernels;
  for (const Operation &operation : operations) {
    operation.stream->awaits_nccl = false;
    kernels.try_emplace(operation.communicator->device, model).first->second.operations.push_back(operation);
  }
  for (auto &[device, kernel] : kernels) {
    const auto work = std::make_shared<Work>();
    const std::shared_ptr<Stream> first = kernel.operations.front().stream;
    std::set<std::shared_ptr<Stream>> others;
    for (Operation &operation : kernel.operations) {
      work->communicators.push_back(operation.communicator.get());
      others.insert(std::exchange(operation.stream, nullptr));
    }
    others.erase(first);
    work->step = std::move(kernel);
    for (const auto &stream : others) work->after.push_back(mark(*stream));
    count_call("ncclLaunch");
    enqueue(*first, work);
    for (const auto &stream : others) {
      const WorkPtr wait = work_of(nullptr);
      wait->after.push_back(work);
      enqueue(*stream, wait);
    }
  }
}

Job job_for(const std::vector<Operation> &operations) {
  check_self_sends(operations);
  check_independence(operations);
  Job job;
  for (const Operation &operation : operations) {
    refuse_unless(operation.signature.captured == operations[0].signature.captured,
                  "captured and uncaptured streams share a group", ncclInvalidUsage);
  }
  const bool fails_to_connect = fault_is("nccl-connect");
  for (const Operation &operation : operations) {
    job.communicators.push_back(operation.communicator);
    if (fails_to_connect) operation.communicator->self().failed_to_connect = true;
    if (!fails_to_connect) mark_own_end(operation, &Channel::sender_connected, &Channel::receiver_connected);
    if (!operation.communicator->blocking) operation.stream->awaits_nccl = true;
  }
  // Frees the streams when the job is dropped, too.
  const std::shared_ptr<std::vector<Operation>> held(new std::vector(operations), [](std::vector<Operation> *ended) {
    for (const Operation &operation : *ended) operation.stream->awaits_nccl = false;
    delete ended;
  });
  job.obstacle = [held, fails_to_connect] {
    std::string missing = connect(*held);
    refuse_unless(missing.empty() || !fails_to_connect, "no space left in /dev/shm", ncclSystemError);
    return missing;
  };
  job.conclude = [held, model = Kernel()] { launch(*held, model); };
  return job;
}

ncclResult_t attempt(const std::function<void()> &body) {
  try {
    body();
    return ncclSuccess;
  } catch (const Refusal &refusal) {
    last_reason() = refusal.reason;
    return refusal.code;
  } catch (const Failure &failure) {
    last_reason() = cudaGetErrorString(failure.code);
    return ncclUnhandledCudaError;
  }
}

// Those of this thread's last group that was left in progress. A job's last owner is a communicator that awaits it.
std::vector<std::weak_ptr<Job>> &pending_jobs() {
  thread_local std::vector<std::weak_ptr<Job>> jobs;
  return jobs;
}

void run_blocking(const Job &job) {
  const auto hold = [&](bool holds) {
    for (const CommunicatorPtr &communicator : job.communicators) communicator->holds_a_thread = holds;
  };
  hold(true);
  try {
    wait_out(job.obstacle);
  } catch (...) {
    hold(false);
    throw;
  }
  hold(false);
  job.conclude();
  use_context();  // NCCL switches to each communicator's device, and then to the one that it found.
}

// From 2.23 NCCL makes one for each launch that doesn't block. A caller may have made one, too.
void count_threads(bool blocks) {
  thread_local bool has_launched = gettid() == getpid();
  if (!std::exchange(has_launched, true)) count_call("thread");
  if (!blocks && version >= NCCL_VERSION(2, 23, 0)) count_call("thread");
}

ncclResult_t run(Group &group) {
  bool in_progress = false;
  const ncclResult_t result = attempt([&] {
    refuse_unless(group.jobs.empty() || group.operations.empty(), "set-up shares a group with communication",
                  ncclInvalidUsage);
    if (!group.operations.empty()) group.jobs.push_back(job_for(group.operations));
    for (const Job &job : group.jobs) {
      for (const CommunicatorPtr &communicator : job.communicators) {
        in_progress = !group.jobs[0].communicators[0]->blocking;
        if (communicator->blocking == in_progress) violation("blocking and nonblocking communicators share a group");
      }
    }
    // NCCL 2.19 to 2.26 keep one record of such a group for each thread, and would run a job twice.
    std::erase_if(pending_jobs(), [](const std::weak_ptr<Job> &job) { return job.expired(); });
    if (!group.jobs.empty() && !pending_jobs().empty())
      violation("a thread began an NCCL call while its last, on another communicator, was still in progress");
    if (!group.operations.empty()) count_threads(!in_progress);
    for (const Job &job : group.jobs) {
      if (!in_progress) run_blocking(job);
      const auto later = in_progress ? std::make_shared<Job>(job) : nullptr;
      pending_jobs().push_back(later);
      for (const CommunicatorPtr &communicator : job.communicators) {
        communicator->job = later;
        if (in_progress) communicator->state = ncclInProgress;
      }
    }
  });
  return result == ncclSuccess && in_progress ? ncclInProgress : result;
}

// One call's error drops the whole group.
ncclResult_t close_group() {
  if (--this_group().depth != 0) return ncclSuccess;
  Group group = std::exchange(this_group(), {});
  return group.error != ncclSuccess ? group.error : run(group);
}

}  // namespace

ncclResult_t plain_call(const std::function<void()> &body) {
  const auto held = enter();
  return attempt(body);
}

ncclResult_t group_call(const std::function<void()> &body) {
  const auto held = enter();
  open_group();
  const ncclResult_t result = attempt([&] {
    require_working_gpus();
    body();
  });
  if (result != ncclSuccess) this_group().error = result;
  const ncclResult_t of_group = close_group();
  return result != ncclSuccess ? result : of_group;
}

void open_group() { ++this_group().depth; }

void add_to_group(Operation operation) { this_group().operations.push_back(std::move(operation)); }

void add_to_group(Job job) { this_group().jobs.push_back(std::move(job)); }

void poll_job(Communicator &communicator) {
  const std::shared_ptr<Job> job = communicator.job;
  if (job == nullptr || one_in(4)) return;
  std::string obstacle;
  const ncclResult_t result = attempt([&] {
    obstacle = job->obstacle();
    if (obstacle.empty()) job->conclude();
  });
  if (!obstacle.empty()) return job->patience.waiting_for(obstacle);
  for (const CommunicatorPtr &each : job->communicators) {
    each->job = nullptr;
    if (each->state == ncclInProgress) each->state = result;
  }
}

}  // namespace gpusim::nccl

using namespace gpusim::nccl;

ncclResult_t ncclGroupStart() { return plain_call(open_group); }

ncclResult_t ncclGroupEnd() {
  const auto held = gpusim::enter();
  return this_group().depth == 0 ? ncclInvalidUsage : close_group();
}

const char *ncclGetLastError(ncclComm_t /*comm*/) { return last_reason().c_str(); }

#include "device_sets/by_nccl.hpp"

#include <algorithm>
#include <numeric>

#include "bootstrap/connect.hpp"
#include "gpu/nccl.hpp"
#include "gpu/nccl_trial.hpp"
#include "progress/waiting.hpp"
#include "support/log.hpp"

namespace cohort::device_sets {
namespace {

using Links = std::vector<std::unique_ptr<progress::Link>>;

// All ends are in this thread, so no record has to travel. But NCCL needs their calls launched as one.
class LocalHandshake final : public bootstrap::Handshake {
 public:
  LocalHandshake(const cohort_transport_t &nccl, const Links &links)
      : Handshake(gpu::nccl::Trial::steps(), nccl.card_size, links.size()), links_(links) {}

 private:
  Exchange exchange(bool /*starts*/, bool is_repeat) override {
    std::vector<progress::Link *> all;
    for (size_t end = 0; end < links_.size(); ++end) {
      if (failure_of(end)) throw Error(*failure_of(end));
      all.push_back(links_[end].get());
    }
    if (!is_repeat && some_end_is_pending()) progress::Link::launch(all);
    return Exchange::ended;
  }

  const Links &links_;
};

// One link for each GPU, in their order.
Links connect(std::span<const int> distinct_gpus) {
  const cohort_transport_t &nccl = gpu::nccl::table();
  // NCCL itself calls off all ranks of a launch when one fails.
  const bool must_be_abortable = !gpu::nccl::abortable_launches_are_slow();
  std::deque<gpu::nccl::Trial> trials;
  Links links(distinct_gpus.size());
  std::vector<int> members(links.size());
  std::iota(members.begin(), members.end(), 0);
  LocalHandshake handshake(nccl, links);
  for (size_t end = 0; end < links.size(); ++end) {
    auto steps = bootstrap::connecting(nccl, links[end], "of devices", members, members[end], nullptr,
                                       {distinct_gpus[end], must_be_abortable, &gpu::table()});
    handshake.add_end(end, {members.begin(), members.end()},
                      trials.emplace_back(distinct_gpus[end]).after(std::move(steps), links[end]));
  }
  progress::wait_until([&] { return handshake.poll(); });
  return links;
}

}  // namespace

bool nccl_takes(cohort_dtype_t dtype, cohort_op_t op) {
  cohort_call_t call{};
  call.collective = op == 0 ? COHORT_BROADCAST : COHORT_ALLREDUCE;
  call.dtype = dtype;
  call.op = op;
  return gpu::nccl::table().takes(&call) != 0;
}

Communicators::Communicators(std::span<const int> distinct_gpus) {
  for (const int device : distinct_gpus) gpus_.emplace_back(device);
  links_.resize(gpus_.size());
  const LaunchLocks launch_locks = take_turn();
  for (Gpu &gpu : gpus_) progress::wait_until([&] { return gpu.arbiter.nccl_has_drained(); });
  auto links = connect(distinct_gpus);
  for (size_t i = 0; i < gpus_.size(); ++i) {
    links_[i] = links[i].get();
    gpus_[i].link = std::move(links[i]);
    gpus_[i].arbiter.count_communicator(1);
  }
}

Communicators::~Communicators() {
  for (Gpu &gpu : gpus_) gpu.arbiter.count_communicator(-1);
  if (failure_) return;
  try {
    const LaunchLocks launch_locks = take_turn();
    std::vector<progress::Link *> open = links_;
    progress::wait_until([&] {
      for (progress::Link *link : open) link->progress();
      if (!std::ranges::all_of(gpus_, [](Gpu &gpu) { return gpu.arbiter.nccl_has_drained(); })) return false;
      // One at a time: NCCL 2.19 to 2.26 keep one record of a pending job for each thread.
      while (!open.empty() && open.back()->finish()) open.pop_back();
      return open.empty();
    });
  } catch (...) {
    print_line({"a device set ended before its work on the GPUs: ", current_error().what()});
  }
}

// All or none, so that two threads' sets can't hold each other up.
Communicators::LaunchLocks Communicators::take_turn() {
  LaunchLocks launch_locks(gpus_.size());
  size_t granted = 0;
  progress::wait_until([&] {
    if (granted == gpus_.size()) return true;
    if (!gpu::LaunchOrder::is_turn_of(this, 0, true)) return false;
    while (granted < gpus_.size() && launch_locks[granted].try_lock_for_nccl(gpus_[granted].arbiter)) ++granted;
    if (granted == gpus_.size()) return true;
    while (granted != 0) launch_locks[--granted].release();
    return false;
  });
  return launch_locks;
}

void Communicators::launch(const Work &work) {
  const LaunchLocks launch_locks = take_turn();
  for (size_t i = 0; i < gpus_.size(); ++i) {
    Gpu &gpu = gpus_[i];
    const Work::Share &share = work.shares[i];
    gpu.dependencies.set({share.stream, gpu.stream.device, gpu.stream.device});
    gpu.dependencies.hold(gpu.stream);
    gpu.arbiter.follow_nccl(gpu.stream);
    progress::LinkCall &call = gpu.call;
    call.collective = work.collective;
    call.root = work.root;
    call.send = share.send.data;
    call.recv = share.recv.data;
    call.count = work.count;
    call.element_size = work.element_size;
    call.dtype = work.dtype;
    call.op = work.op;
    call.memory = COHORT_MEMORY_DEVICE;
    call.stream = gpu.stream.handle;
    gpu.link->start(call);
  }
  progress::Link::launch(links_);
  progress::wait_until([&] { return std::ranges::all_of(links_, &progress::Link::advance); });
  for (Gpu &gpu : gpus_) {
    gpu.arbiter.note_nccl(gpu.stream);
    gpu.finished.record(gpu.stream);
  }
}

void Communicators::run(const Work &work) {
  if (failure_) fail(failure_->result(), "NCCL failed earlier, so destroy the set: ", failure_->what());
  try {
    launch(work);
    for (size_t i = 0; i < gpus_.size(); ++i) {
      if (work.shares[i].stream.handle != nullptr) {
        work.shares[i].stream.hold_until(gpus_[i].finished);
        continue;
      }
      progress::wait_until([&] {
        for (progress::Link *link : links_) link->progress();
        return gpus_[i].finished.is_done();
      });
    }
  } catch (...) {
    const Error &error = failure_.emplace(current_error());
    for (progress::Link *link : links_) link->abort(error);
    throw;
  }
}

}  // namespace cohort::device_sets

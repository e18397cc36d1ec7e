#include "batch/plan.hpp"

#include "batch/gpu_batch.hpp"
#include "batch/pairing.hpp"
#include "bootstrap/agree.hpp"
#include "exchange/exchanger.hpp"
#include "messages/endpoint.hpp"
#include "support/timing.hpp"

using namespace cohort;
using Kind = progress::Engine::Kind;

cohort_plan::cohort_plan(group::Group &group, std::unique_ptr<batch::Batch> batch)
    : group_(&group), batch_(std::move(batch)), tag_(batch::Recorder::of(group).enrol(*this)) {}

cohort_plan::~cohort_plan() {
  if (group_ != nullptr) batch::Recorder::of(*group_).withdraw(tag_);
}

void cohort_plan::connect(uint64_t sequence) {
  for (exchange::Field &field : batch_->fields()) field.plan = sequence;
  if (batch::DeviceBatch *devices = batch_->on_devices()) {
    progress::run_blocking(group_->engine(), Kind::collective,
                           devices->choose_route(progress::plan_signature(sequence), true));
    if (devices->needs_no_gpu()) batch_->leave_devices();
  }
  // NCCL has no tags, so only the order of their starts keeps two plans' messages apart.
  is_collective_ = !batch_->calls().empty() || (batch_->on_devices() != nullptr && batch_->on_devices()->uses_nccl());
  messages_.connect(*group_, batch_->messages(), tag_, batch_->on_devices());
  if (exchange::GpuExchanger *gpus = batch_->gpu_exchanger(*group_)) gpus->prepare(batch_->fields());
}

void cohort_plan::start(progress::Request **request) {
  if (group_ == nullptr) fail(COHORT_ERR_STATE, "the plan's group has been destroyed; destroy the plan too");
  progress::Engine &engine = group_->engine();
  engine.require_unbroken();
  group_->require_not_recording();
  engine.move_to_this_thread();
  const uint64_t sequence = is_collective_ ? group_->next_sequence() : 0;
  const std::span<exchange::Field> fields = batch_->fields();
  for (exchange::Field &field : fields) field.sequence = field.graph->next_sequence();
  if (is_pending_) fail(COHORT_ERR_STATE, "the plan's last start is still pending; wait for it first");

  if (const batch::DeviceBatch *devices = batch_->on_devices()) devices->admit(messages_.leaves_nccl());

  const bool blocks = request == nullptr;
  if (messages_.is_empty() && !is_collective_) {
    if (fields.empty()) return engine.thread().keep_moving();
    if (blocks) return group_->exchanger().run(fields);
  }
  if (exchange::GpuExchanger *gpus = batch_->gpu_exchanger(*group_)) gpus->admit(fields);
  if (messages_.is_empty() && fields.empty() && blocks && batch_->run_directly(*group_, sequence)) return;
  std::unique_ptr<progress::Request> whole;
  try {
    const bool may_spin = blocks && !is_collective_ && fields.empty();
    messages_.start(!blocks, may_spin);
    if (!fields.empty()) {
      exchanges_ = group_->exchanger().start(fields, !blocks);
      engine.require_unbroken();
    }
    if (may_spin) {
      const auto are_done = [&] { return messages_.advance(); };
      if (group_->endpoint().spin_until(are_done)) return timing::note_awaited(messages_.laggard());
    }
    whole = std::make_unique<progress::Request>();
    submit(*whole, sequence);
  } catch (...) {
    messages_.abandon();
    throw Error(engine.break_with(current_error()));
  }
  if (blocks) {
    progress::wait_for(*whole);
    whole->raise_failure();
    timing::note_awaited(whole->message.from);
  } else {
    *request = group_->engine().hand_out(std::move(whole));
  }
}

// Beside messages or exchanges, the collectives have a request of their own, so that neither queues behind the other.
void cohort_plan::submit(progress::Request &whole, uint64_t sequence) {
  progress::Engine &engine = group_->engine();
  is_pending_ = true;
  std::unique_ptr<cohort_plan, Release> pending(this);
  if (messages_.is_empty() && exchanges_ == nullptr) {
    whole.task = batch::keeping(std::move(pending), batch_->start_collectives(*group_, sequence));
    return engine.submit(whole, Kind::collective);
  }
  whole.task = finish(std::move(pending), whole);
  if (is_collective_) {
    collectives_.task = batch_->start_collectives(*group_, sequence);
    engine.submit(collectives_, Kind::collective);
    engine.require_unbroken();
  }
  engine.submit(whole, Kind::message);
}

progress::Task cohort_plan::finish([[maybe_unused]] std::unique_ptr<cohort_plan, Release> pending,
                                   progress::Request &whole) {
  co_await progress::until([&] {
    const bool is_done = messages_.advance();
    whole.message = {COHORT_NO_RANK, messages_.laggard(), progress::MessageNote::plan_tag};
    return is_done;
  });
  if (exchanges_ != nullptr) co_await batch::until_done(*exchanges_, whole);
  co_await batch::until_done(collectives_, whole);
  if (exchanges_ != nullptr) exchanges_->raise_failure();
}

void cohort_plan::Release::operator()(cohort_plan *plan) const {
  plan->messages_.abandon();
  plan->is_pending_ = false;
}

namespace cohort::batch {

std::unique_ptr<Plan> end_batch_as_plan(group::Group &group, const char *objection) {
  std::unique_ptr<Batch> batch(Recorder::of(group).close().release());
  group.engine().require_unbroken();
  // Lets earlier collectives end, and shows a rank that is making another call. Twice, as in Group::barrier.
  collectives::Call barrier = collectives::internal_barrier(progress::plan_signature(group.next_sequence()));
  group.run(barrier);
  group.run(barrier);

  std::unique_ptr<Plan> plan;
  bootstrap::Communicators &comms = group.communicators();
  bootstrap::agree(comms, [&] {
    if (objection != nullptr) fail(COHORT_ERR_ARGUMENT, objection);
    batch->prepare(group, true);
    refuse_wildcards(batch->messages());
    plan = std::make_unique<Plan>(group, std::move(batch));
  });
  require_same_collectives(group, progress::batch_signature(barrier.signature.sequence, plan->batch().calls().size(),
                                                            plan->batch().digest_of_all()));
  require_partners(comms, plan->batch().messages());
  plan->connect(barrier.signature.sequence);
  return plan;
}

}  // namespace cohort::batch

// How a DeviceRoute is settled.
#include <algorithm>

#include "bootstrap/agree.hpp"
#include "bootstrap/connect.hpp"
#include "collectives/gpu/route.hpp"
#include "gpu/nccl.hpp"
#include "gpu/nccl_network.hpp"
#include "gpu/nccl_trial.hpp"
#include "support/log.hpp"

namespace cohort::collectives {

void DeviceRoute::bind(int device) {
  if (device == gpu::none) fail(COHORT_ERR_UNSUPPORTED, "it has no GPU");
  arbiter_ = &gpu::Arbiter::of(device);
  stream_ = std::make_unique<gpu::OwnStream>(device);
}

progress::Task DeviceRoute::settle(int device, const cohort_signature_t signature) {
  binding_.stream.device = device;
  oob_.under(signature);
  std::string trouble;
  const auto attempt = [&](const auto &step) {
    try {
      if (trouble.empty()) step();
    } catch (...) {
      trouble = current_error().what();
    }
  };

  // What follows allocates, so the GPU must have none of NCCL's work.
  gpu::Arbiter::LaunchLock launch_lock;
  if (way() != Way::staging) attempt([&] { bind(device); });
  if (stream_) {
    co_await take_turn(launch_lock, signature.sequence, way() == Way::nccl);
    co_await progress::until([&] { return arbiter_->nccl_has_drained(); });
    attempt([&] { workspace_.emplace(*stream_); });
  }
  const bool has_tried = way() != Way::staging;
  if (way() == Way::nccl) co_await connect_nccl(trouble);
  if (has_tried && way() != Way::nccl) {
    bootstrap::Agreement agreement(oob_, std::nullopt, trouble.empty() ? COHORT_NO_RANK : binding_.facts.rank);
    co_await agreement;
    if (const int64_t unable = agreement.bounds().greatest; unable != COHORT_NO_RANK) {
      if (way() == Way::mpi) binding_.facts.against_mpi = concat("rank ", unable, " has no GPU to run kernels on");
      warn_once(
          "kernels", unable == binding_.facts.rank,
          concat("device memory is staged through the host, which is slower, because of rank ", unable, ": ", trouble));
    }
  }
  binding_.facts.log.write([&] {
    return concat("device memory on GPU ", device, " takes ",
                  way() == Way::nccl ? "nccl"
                  : way() == Way::mpi
                      ? concat("mpi, since ", binding_.facts.against_nccl)
                      : concat("staging, since ", binding_.facts.against_nccl, " and ", binding_.facts.against_mpi));
  });
  if (way() == Way::staging) {
    workspace_.reset();
  } else {
    nccl_ != nullptr ? executor_.emplace(*nccl_, members_, binding_.facts.rank, *workspace_)
                     : executor_.emplace(&router_, members_, binding_.facts.rank, &*workspace_);
  }
  is_settled_ = true;
}

// NCCL hears nothing until the ranks know that all of them can use it.
progress::Task DeviceRoute::connect_nccl(const std::string own_trouble) {
  gpu::GroupFacts &facts = binding_.facts;
  std::vector infos(members_.size(), gpu::nccl::own_info(facts.node, device(), own_trouble));
  co_await oob_.allgather(infos.data(), sizeof infos[0]);
  facts.against_nccl = gpu::nccl::objection(infos);
  if (!facts.against_nccl.empty()) co_return;

  using Info = gpu::nccl::PeerInfo;
  all_have_keys_ = std::ranges::all_of(infos, &Info::has_keys);
  const bool must_be_abortable = facts.timeout_seconds > 0 || !gpu::nccl::abortable_launches_are_slow();
  std::unique_ptr<progress::Link> link;
  // Where set-up fails on one rank, the others would each leave a thread behind, spinning inside NCCL. So until NCCL is
  // known to work here, a communicator that can be aborted goes first.
  if (!must_be_abortable && facts.ranks > 1 && !std::ranges::all_of(infos, &Info::has_succeeded)) {
    co_await try_nccl(true, link);
    if (link == nullptr) co_return;
    link.reset();
  }
  co_await try_nccl(must_be_abortable, link);
  if (link == nullptr) co_return;
  nccl_ = &engine_.adopt(std::move(link));
  arbiter_->count_communicator(1);
  workspace_->use_nccl();
  gpu::Memory::reserve_pinned(device());

  if (facts.ranks > 1) gpu::nccl::note_success();
  if (facts.rank == 0 && std::ranges::any_of(infos, [&](const Info &info) { return info.node != facts.node; })) {
    const std::string word = gpu::nccl::word_on_network("/sys/class", gpu::nccl::loaded_libraries());
    if (!word.empty()) warn_once("nccl's network", true, word);
  }
}

// Leaves `link` NULL on all ranks if one fails.
progress::Task DeviceRoute::try_nccl(const bool must_be_abortable, std::unique_ptr<progress::Link> &link) {
  gpu::GroupFacts &facts = binding_.facts;
  const cohort_transport_t &nccl = gpu::nccl::table();
  gpu::nccl::Trial trial(device());
  bootstrap::GroupHandshake handshake(oob_, gpu::nccl::Trial::steps(), nccl.card_size);
  handshake.add_end(static_cast<size_t>(facts.rank), {members_.begin(), members_.end()},
                    trial.after(bootstrap::connecting(nccl, link, engine_.label(), members_, facts.rank, nullptr,
                                                      {device(), must_be_abortable, &gpu::table()}),
                                link));
  co_await progress::until([&] { return handshake.poll(); });
  if (handshake.has_connected(0)) co_return;
  link.reset();
  facts.against_nccl = "NCCL's set-up failed " + handshake.first_failure();
  warn_once("nccl", facts.rank == 0, facts.against_nccl + ". Device memory is slower without it.");
}

}  // namespace cohort::collectives

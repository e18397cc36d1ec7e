// The private MPI communicators of a group.
#pragma once

#include <mpi.h>

#include <array>
#include <optional>
#include <span>

#include "bootstrap/control_channel.hpp"
#include "bootstrap/message_oob.hpp"
#include "bootstrap/retirement.hpp"
#include "cohort_transport.h"

namespace cohort::bootstrap {

// One for each lane. They return errors, and carry none of the program's attributes.
//
// MPI's calls that make a communicator block, and would stall this thread's requests. So the ranks meet first.
class Communicators final : public MessageOob {
 public:
  Communicators() : MessageOob(MPI_COMM_NULL) {}  // none
  Communicators(Communicators &&other) noexcept;
  ~Communicators() override { free(); }

  // Collective over the program's communicator. Throws COHORT_ERR_MISMATCH if the ranks run different versions.
  static Communicators copy_of(MPI_Comm comm);
  // Collective over the listed ranks, which include this one and have met.
  Communicators subset(std::span<const int> ranks) const;
  // Collective over all ranks, which have met. A negative color gives none.
  Communicators split(int color, int key) const;

  explicit operator bool() const { return own() != MPI_COMM_NULL; }
  // The one for the library's own traffic.
  MPI_Comm own() const { return lanes_.comms[COHORT_LANE_COLLECTIVE]; }
  // For a site's `mpi_comms`.
  mpi::Lanes *lanes() { return &lanes_; }
  ControlChannel &control() { return control_; }

  // Two steps of making a group. The first is local and may fail. Once all ranks have taken it, all take the second.
  void prepare_to_retire() { retirement_ = std::make_unique<Retirement>(rank(), size()); }
  void enter_service() noexcept { in_service_.emplace(); }
  // Lets go of them. Those that have been in service are retired, and others have had no traffic that could be left.
  void free(bool has_failed = false) noexcept;

 private:
  explicit Communicators(MPI_Comm first);
  explicit Communicators(const mpi::Lanes &lanes) : MessageOob(lanes.comms[0]), lanes_(lanes), control_(own()) {}

  void require_same_version();

  mpi::Lanes lanes_;
  std::unique_ptr<Retirement> retirement_;
  std::optional<Retirement::Pool> in_service_;  // Spares are kept only while some group could be their next parent.
  ControlChannel control_;
};

// Waits for one of the MPI's requests, and keeps this thread's own requests moving.
void complete(MPI_Request &request);

}  // namespace cohort::bootstrap

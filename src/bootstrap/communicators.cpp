#include "bootstrap/communicators.hpp"

#include "progress/waiting.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {
namespace {

using mpi::check;

bool is_complete(MPI_Request &request) {
  int done = 0;
  check(PMPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

class RankSet {
 public:
  explicit RankSet(MPI_Comm comm) { check(PMPI_Comm_group(comm, &group_), "MPI_Comm_group"); }
  RankSet(const RankSet &whole, std::span<const int> ranks) {
    check(PMPI_Group_incl(whole.group_, static_cast<int>(ranks.size()), ranks.data(), &group_), "MPI_Group_incl");
  }
  RankSet(const RankSet &) = delete;
  ~RankSet() { PMPI_Group_free(&group_); }

  MPI_Group get() const { return group_; }

 private:
  MPI_Group group_ = MPI_GROUP_NULL;
};

// While it lasts, errors on the program's communicator don't end the program.
class ReturningErrors {
 public:
  explicit ReturningErrors(MPI_Comm comm) : comm_(comm) {
    check(PMPI_Comm_get_errhandler(comm, &handler_), "MPI_Comm_get_errhandler");
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  }
  ReturningErrors(const ReturningErrors &) = delete;
  ~ReturningErrors() {
    PMPI_Comm_set_errhandler(comm_, handler_);
    PMPI_Errhandler_free(&handler_);
  }

 private:
  MPI_Comm comm_;
  MPI_Errhandler handler_ = MPI_ERRHANDLER_NULL;
};

}  // namespace

// Once the other constructor has returned, a failure here frees `first`.
Communicators::Communicators(MPI_Comm first) : Communicators(mpi::Lanes{{first, MPI_COMM_NULL}}) {
  if (first == MPI_COMM_NULL) return;
  PMPI_Comm_set_errhandler(first, MPI_ERRORS_RETURN);
  MPI_Comm second = MPI_COMM_NULL;
  check(PMPI_Comm_dup(first, &second), "MPI_Comm_dup");
  lanes_.comms[COHORT_LANE_USER] = second;
}

Communicators::Communicators(Communicators &&other) noexcept
    : MessageOob(other.own()), lanes_(std::exchange(other.lanes_, {})), control_(std::move(other.control_)) {}

void Communicators::free(bool has_failed) noexcept {
  has_failed = !control_.abandon_sends() || has_failed;
  mpi::Lanes lanes = std::exchange(lanes_, {});
  if (in_service_) {
    in_service_.reset();
    lanes.balance += control_.balance();
    return Retirement::start(std::move(retirement_), lanes, has_failed);
  }
  for (MPI_Comm &comm : lanes.comms) {
    if (comm != MPI_COMM_NULL && !has_failed) PMPI_Comm_free(&comm);
  }
}

Communicators Communicators::copy_of(MPI_Comm comm) {
  const ReturningErrors returning(comm);
  MPI_Request meeting = MPI_REQUEST_NULL;
  check(PMPI_Ibarrier(comm, &meeting), "MPI_Ibarrier");
  complete(meeting);
  Retirement::poll_all();
  // Not MPI_Comm_dup, which would run the program's attribute callbacks.
  MPI_Comm copy = MPI_COMM_NULL;
  check(PMPI_Comm_create(comm, RankSet(comm).get(), &copy), "MPI_Comm_create");
  Communicators made(copy);
  made.require_same_version();
  return made;
}

// Every release makes these two allreduces first, so any two can tell each other apart. The first is where release
// 0.1 agrees on failures.
void Communicators::require_same_version() {
  const auto least_of = [&](std::array<int, 2> numbers) {
    MPI_Request request = MPI_REQUEST_NULL;
    check(PMPI_Iallreduce(MPI_IN_PLACE, numbers.data(), 2, MPI_INT, MPI_MIN, own(), &request), "MPI_Iallreduce");
    complete(request);
    return numbers;
  };
  if (least_of({size(), -1})[0] != size())
    fail(COHORT_ERR_MISMATCH, "some ranks run Cohort 0.1 and others a later version");
  constexpr int version = (COHORT_VERSION_MAJOR * 1000 + COHORT_VERSION_MINOR) * 1000 + COHORT_VERSION_PATCH;
  const auto [oldest, negated_newest] = least_of({version, -version});
  const auto text = [](int code) { return concat(code / 1000000, ".", code / 1000 % 1000, ".", code % 1000); };
  if (oldest != -negated_newest)
    fail(COHORT_ERR_MISMATCH, "some ranks run Cohort ", text(oldest), " and others ", text(-negated_newest));
}

Communicators Communicators::subset(std::span<const int> ranks) const {
  Retirement::poll_all();
  MessageOob members(*this, ranks);
  if (const mpi::Lanes spare = Retirement::reuse(members); spare.comms[0] != MPI_COMM_NULL) return Communicators(spare);
  MPI_Comm part = MPI_COMM_NULL;
  check(PMPI_Comm_create_group(own(), RankSet(RankSet(own()), ranks).get(), progress::communicator_tag, &part),
        "MPI_Comm_create_group");
  return Communicators(part);
}

Communicators Communicators::split(int color, int key) const {
  Retirement::poll_all();
  MPI_Comm part = MPI_COMM_NULL;
  check(PMPI_Comm_split(own(), color < 0 ? MPI_UNDEFINED : color, key, &part), "MPI_Comm_split");
  return Communicators(part);
}

void complete(MPI_Request &request) {
  progress::wait_until([&] { return is_complete(request); });
}

}  // namespace cohort::bootstrap

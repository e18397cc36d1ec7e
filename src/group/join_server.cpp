#include "group/join_server.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>

#include "transports/common/entry.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::group {
namespace {

// There is one world at a time.
Reception *current = nullptr;

constinit const cohort_transport_t reception_table = [] {
  using Entries = transports::Entries<Reception>;
  cohort_transport_t table{};
  table.struct_size = sizeof table;
  table.abi = COHORT_TRANSPORT_ABI;
  table.name = "join";
  table.open = Entries::open;
  table.close = Entries::close;
  table.progress = Entries::call<&Reception::collect>;
  return table;
}();

}  // namespace

Reception &Reception::of(Group &world) {
  if (current == nullptr) {
    world.engine().adopt(std::make_unique<progress::Link>(reception_table, world.engine().label(),
                                                          std::vector{world.rank()}, 0, world.communicators().lanes()));
  }
  return *current;
}

Reception::Reception(const cohort_site_t &site)
    : site_(site), comm_(static_cast<const MPI_Comm *>(site.mpi_comms)[COHORT_LANE_COLLECTIVE]) {
  current = this;
}

Reception::~Reception() {
  current = nullptr;
  try {
    while (!open_ids_.empty()) close_id(*open_ids_.begin(), Error(COHORT_ERR_STATE, "the id's maker has finalized"));
    collect();
  } catch (...) {  // Whoever is left waits until its timeout.
  }
  if (outbox_.empty()) return;
  for (Outgoing &entry : outbox_) PMPI_Request_free(&entry.request);
  // MPI may still read them.
  static auto *const unsent = new (std::nothrow) std::list<Outgoing>;
  if (unsent != nullptr) unsent->splice(unsent->end(), outbox_);
}

uint64_t Reception::next_number() {
  static std::atomic<uint64_t> last;
  return ++last;
}

void Reception::close_id(uint64_t serial, const Error &reason) {
  open_ids_.erase(serial);
  for (const Note &claim : claims) {
    if (claim.serial == serial) refuse(claim, reason);
  }
  std::erase_if(claims, [&](const Note &claim) { return claim.serial == serial; });
}

void Reception::post(const Note &note) {
  Outgoing &entry = outbox_.emplace_back(Outgoing{note, MPI_REQUEST_NULL});
  mpi::check(PMPI_Isend(&entry.note, sizeof note, MPI_BYTE, note.peer, progress::joining_tag, comm_, &entry.request),
             "MPI_Isend");
}

void Reception::refuse(const Note &claim, const Error &reason) {
  Note note = claim;
  note.kind = Note::refusal;
  note.result = reason.result();
  std::snprintf(note.reason.data(), note.reason.size(), "%s", reason.what());
  post(note);
}

void Reception::collect() {
  for (;;) {
    int found = 0;
    MPI_Status status;
    mpi::check(PMPI_Iprobe(MPI_ANY_SOURCE, progress::joining_tag, comm_, &found, &status), "MPI_Iprobe");
    if (found == 0) break;
    Note note;
    mpi::check(
        PMPI_Recv(&note, sizeof note, MPI_BYTE, status.MPI_SOURCE, progress::joining_tag, comm_, MPI_STATUS_IGNORE),
        "MPI_Recv");
    note.peer = status.MPI_SOURCE;
    file(note);
  }
  outbox_.remove_if([](Outgoing &entry) {
    int done = 0;
    mpi::check(PMPI_Test(&entry.request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    return done != 0;
  });
}

void Reception::file(const Note &note) {
  if (note.kind >= Note::roll_call) return answers.push_back(note);
  if (note.kind == Note::claim) {
    if (is_open(note.serial)) return claims.push_back(note);
    return refuse(note, Error(COHORT_ERR_STATE, "the id has been used; each group needs a new one"));
  }
  const auto claim = std::ranges::find_if(
      claims, [&](const Note &other) { return other.peer == note.peer && other.ticket == note.ticket; });
  if (claim == claims.end()) return;
  if (note.kind == Note::presence) {
    claim->kind = Note::presence;
  } else {
    claims.erase(claim);
  }
}

}  // namespace cohort::group

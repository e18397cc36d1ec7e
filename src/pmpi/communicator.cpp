#include "pmpi/communicator.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string_view>

#include "cohort_mpi.h"
#include "pmpi/directory.hpp"
#include "pmpi/failure.hpp"
#include "pmpi/gpu_memory.hpp"
#include "support/text.hpp"

namespace cohort::pmpi {
namespace {

// Making a group takes as long as a few thousand small calls. A communicator gets one only after several times that
// much use, so that little is lost if it is then freed.
constexpr uint64_t use_that_pays = 16384;
constexpr size_t bytes_per_use = 1024;

// Groups besides the world's. Each takes two of the MPI's communicators, and some shared memory.
constexpr int most_groups = 32;
std::atomic<int> live_groups;

// The library refuses a value that is neither on nor off, once it gets to see it. A number is off unless it is above 0.
bool is_on(const char *setting) {
  const char *text = std::getenv(setting);
  const std::string word = normalized(text != nullptr ? text : "");
  double number = 1;
  std::from_chars(word.data(), word.data() + word.size(), number);
  return !(word.empty() || number <= 0 || word == "off" || word == "false" || word == "no");
}

// The user wants diagnosis, and so Cohort takes every call that it can, whatever that does to speed.
bool wants_diagnosis() {
  static const bool answer = is_on("COHORT_TIMEOUT") || is_on("COHORT_CHECK");
  return answer;
}

// Processes that were spawned or connected may not have the drop-in. If one rank sees a stranger, all do.
bool lies_within_world(MPI_Comm comm, int size) {
  if (comm == MPI_COMM_WORLD) return true;
  int has_world = 0;
  PMPI_Initialized(&has_world);
  if (has_world == 0) return false;
  std::vector<int> ranks(static_cast<size_t>(size));
  std::vector<int> world_ranks(ranks.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  MPI_Group members = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  check_mpi(PMPI_Comm_group(comm, &members));
  check_mpi(PMPI_Comm_group(MPI_COMM_WORLD, &world));
  check_mpi(PMPI_Group_translate_ranks(members, size, ranks.data(), world, world_ranks.data()));
  PMPI_Group_free(&members);
  PMPI_Group_free(&world);
  return std::ranges::find(world_ranks, MPI_UNDEFINED) == world_ranks.end();
}

// All sizes of a class go where its smallest goes. The query names an integer type, since Cohort keeps floats from the
// MPI for the sake of promises that a program written for MPI doesn't rely on.
bool is_better_left_to_mpi(cohort_group_t group, cohort_collective_t collective, size_t bytes) {
  const size_t count = (std::bit_floor(bytes) + sizeof(int64_t) - 1) / sizeof(int64_t);
  cohort_route_t route = COHORT_ROUTE_INIT;
  check(cohort_query_route(collective, count, COHORT_INT64, COHORT_SUM, COHORT_MEMORY_HOST, group, &route));
  return route.mpi_is_faster != 0;
}

}  // namespace

// There is one world, so its group costs little; and making it shows at once whether the ranks' settings differ.
Communicator::Communicator(MPI_Comm handle)
    : handle_(handle), next_attempt_(handle == MPI_COMM_WORLD || wants_diagnosis() ? 1 : use_that_pays) {
  check_mpi(PMPI_Comm_rank(handle, &rank_));
  check_mpi(PMPI_Comm_size(handle, &size_));
}

Communicator::~Communicator() {
  if (group_ == nullptr) return;
  cohort_group_destroy(&group_);
  if (handle_ != MPI_COMM_WORLD) --live_groups;
}

bool Communicator::decide(cohort_collective_t collective, size_t bytes) {
  if (group_ == nullptr) {
    use_ += 1 + std::min<uint64_t>(bytes / bytes_per_use, use_that_pays);
    if (use_ < next_attempt_) return false;
    try_to_make_group();
    if (group_ == nullptr) return false;
  }
  const bool is_taken = wants_diagnosis() || !is_better_left_to_mpi(group_, collective, bytes);
  decisions_[collective - 1][size_class(bytes)] = is_taken ? Decision::take : Decision::pass_on;
  return is_taken;
}

void Communicator::try_to_make_group() {
  next_attempt_ = std::max(2 * use_, use_that_pays);
  cohort_options_t options = COHORT_OPTIONS_INIT;
  if (!lies_within_world(handle_, size_) || !provide_for_gpu_memory(handle_, rank_, options)) {
    next_attempt_ = UINT64_MAX;
    return;
  }
  layouts_.resize(4 * static_cast<size_t>(size_));
  if (!count_group_in()) return;

  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  PMPI_Comm_get_name(handle_, name.data(), &length);
  options.tag = name.data();
  const cohort_result_t result = cohort_group_from_mpi(handle_, &options, &group_);
  if (result == COHORT_SUCCESS) return close_directory_with_mpi();

  if (handle_ != MPI_COMM_WORLD) --live_groups;
  // A shortage only costs speed, but a bad setting is an error.
  const bool is_shortage = result == COHORT_ERR_MEMORY || result == COHORT_ERR_TRANSPORT;
  static std::atomic<bool> has_spoken;
  if (is_shortage && rank_ == 0 && !has_spoken.exchange(true)) {
    std::fprintf(stderr, "cohort: a communicator's collectives stay with the MPI. %s\n", cohort_last_error());
  }
  if (result == COHORT_ERR_MISMATCH) std::fprintf(stderr, "cohort: %s\n", cohort_last_error());
  if (!is_shortage) check(result);
}

// Collective. Counts another group against the limit, or returns false if some rank has reached it.
bool Communicator::count_group_in() {
  if (handle_ == MPI_COMM_WORLD) return true;
  int all_have = static_cast<int>(++live_groups <= most_groups);
  const int code = PMPI_Allreduce(MPI_IN_PLACE, &all_have, 1, MPI_INT, MPI_MIN, handle_);
  if (code != MPI_SUCCESS || all_have == 0) --live_groups;
  check_mpi(code);
  return all_have != 0;
}

}  // namespace cohort::pmpi

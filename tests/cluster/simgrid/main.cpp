// The library on simulated ranks.
//   program check                  checks the results of collectives
//   program set-up                 counts what making a group costs, and checks how that grows
//   program sweep BYTES [NAME...]  times every candidate of these collectives, on buffers of up to BYTES
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <string>
#include <vector>

#include "cohort_mpi.h"
#include "collectives/algorithms/rules.hpp"
#include "support/collective_traits.hpp"
#include "tests/cluster/simgrid/shims.hpp"

extern "C" int smpi_nanosleep(const timespec *time, timespec *rest);

namespace {

using cohort::traits_of;

int rank = 0;
int ranks = 0;

void require(bool holds, const std::string &what) {
  if (holds) return;
  std::fprintf(stderr, "FAILED on rank %d: %s\n", rank, what.c_str());
  std::abort();
}
void succeeds(cohort_result_t result) { require(result == COHORT_SUCCESS, cohort_last_error()); }

double slowest(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

// All ranks share one clock, so they can start together, long after the last messages have arrived.
double start_together() {
  const double start = std::floor(MPI_Wtime() + 0.5) + 1;
  const auto nanoseconds = std::llround((start - MPI_Wtime()) * 1e9);
  const timespec pause{nanoseconds / 1000000000, nanoseconds % 1000000000};
  smpi_nanosleep(&pause, nullptr);
  return start;
}

// Element i of rank r's input is r + i, so every result has a closed form.
class Trial {
 public:
  Trial(cohort_collective_t collective, size_t count)
      : collective_(collective),
        count_(count),
        send_(length(traits_of(collective).send)),
        recv_(length(traits_of(collective).recv), -1) {
    for (size_t i = 0; i < send_.size(); ++i) send_[i] = rank + static_cast<double>(i);
  }

  // In seconds, on this rank. The result is checked.
  double run(cohort_group_t group) {
    const double start = start_together();
    succeeds(call(group));
    const double seconds = MPI_Wtime() - start;
    for (size_t i = 0; i < recv_.size(); ++i) {
      if (recv_[i] != expected(i)) require(false, traits_of(collective_).name + (" at element " + std::to_string(i)));
    }
    return seconds;
  }

 private:
  static int root() { return ranks * 3 / 4 + 1; }
  size_t length(cohort::Side side) const {
    if (side.users == side.nobody || (side.users == side.root && rank != root())) return 0;
    return side.per_rank ? count_ * static_cast<size_t>(ranks) : count_;
  }

  cohort_result_t call(cohort_group_t group) {
    const double *send = send_.data();
    double *recv = recv_.data();
    switch (collective_) {
      case COHORT_BROADCAST:
        return cohort_broadcast(send, recv, count_, COHORT_FLOAT64, root(), group, nullptr);
      case COHORT_REDUCE:
        return cohort_reduce(send, recv, count_, COHORT_FLOAT64, COHORT_SUM, root(), group, nullptr);
      case COHORT_ALLREDUCE:
        return cohort_allreduce(send, recv, count_, COHORT_FLOAT64, COHORT_SUM, group, nullptr);
      case COHORT_SCAN:
        return cohort_scan(send, recv, count_, COHORT_FLOAT64, COHORT_SUM, group, nullptr);
      case COHORT_EXSCAN:
        return cohort_exscan(send, recv, count_, COHORT_FLOAT64, COHORT_SUM, group, nullptr);
      case COHORT_GATHER:
        return cohort_gather(send, recv, count_, COHORT_FLOAT64, root(), group, nullptr);
      case COHORT_SCATTER:
        return cohort_scatter(send, recv, count_, COHORT_FLOAT64, root(), group, nullptr);
      case COHORT_ALLGATHER:
        return cohort_allgather(send, recv, count_, COHORT_FLOAT64, group, nullptr);
      case COHORT_ALLTOALL:
        return cohort_alltoall(send, recv, count_, COHORT_FLOAT64, group, nullptr);
      case COHORT_REDUCE_SCATTER:
        return cohort_reduce_scatter(send, recv, count_, COHORT_FLOAT64, COHORT_SUM, group, nullptr);
      default:
        return cohort_barrier(group, nullptr);
    }
  }

  double expected(size_t index) const {
    const auto sum = [](double terms, double element) { return terms * (terms - 1) / 2 + terms * element; };
    const size_t block = index / count_;
    const auto sender = static_cast<double>(block);
    const auto i = static_cast<double>(index % count_);
    const double own_block = rank * static_cast<double>(count_);
    switch (collective_) {
      case COHORT_BROADCAST:
        return root() + i;
      case COHORT_SCAN:
        return sum(rank + 1, i);
      case COHORT_EXSCAN:
        return sum(rank, i);
      case COHORT_GATHER:
      case COHORT_ALLGATHER:
        return sender + i;
      case COHORT_SCATTER:
        return root() + own_block + i;
      case COHORT_ALLTOALL:
        return sender + own_block + i;
      case COHORT_REDUCE_SCATTER:
        return sum(ranks, own_block + i);
      default:
        return sum(ranks, i);
    }
  }

  cohort_collective_t collective_;
  size_t count_;
  std::vector<double> send_, recv_;
};

cohort_group_t new_group(const std::string &forced, MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);  // SimGrid starts with none
  // The ranks share the environment.
  MPI_Barrier(comm);
  setenv("COHORT_ALGORITHM", forced.c_str(), 1);
  cohort_group_t group = nullptr;
  succeeds(cohort_group_from_mpi(comm, nullptr, &group));
  return group;
}

std::string algorithm_of(cohort_group_t group, cohort_collective_t collective, size_t count) {
  cohort_route_t route = COHORT_ROUTE_INIT;
  succeeds(cohort_query_route(collective, count, COHORT_FLOAT64, COHORT_SUM, COHORT_MEMORY_HOST, group, &route));
  return route.algorithm;
}

bool has_blocks(cohort_collective_t collective) {
  return traits_of(collective).send.per_rank || traits_of(collective).recv.per_rank;
}

void check() {
  cohort_group_t group = new_group("");
  for (int number = COHORT_BARRIER; number <= COHORT_REDUCE_SCATTER; ++number) {
    const auto collective = static_cast<cohort_collective_t>(number);
    const size_t large = has_blocks(collective) ? 17 : 17000;
    for (const size_t count : {size_t{1}, large}) {
      if (collective == COHORT_BARRIER && count == large) continue;
      Trial(collective, count).run(group);
      if (rank != 0) continue;
      std::printf("%-15s %7zu B  %s\n", traits_of(collective).name, count * sizeof(double),
                  algorithm_of(group, collective, count).c_str());
    }
  }
  succeeds(cohort_group_destroy(&group));
}

// Each is the most of any rank.
struct Cost {
  double peers, messages, received_bytes, kept_bytes, peak_bytes;
};

Cost cost_of_group(int size) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank < size ? 0 : MPI_UNDEFINED, rank, &comm);
  start_together();
  sent().clear();
  const ptrdiff_t before = heap().peak = heap().bytes;
  cohort_group_t group = rank < size ? new_group("", comm) : nullptr;
  Cost cost{static_cast<double>(sent().size()), 0, 0, static_cast<double>(heap().bytes - before),
            static_cast<double>(heap().peak - before)};
  std::vector<double> bytes(static_cast<size_t>(ranks));
  for (const auto &[receiver, to] : sent()) {
    cost.messages += static_cast<double>(to.messages);
    bytes[static_cast<size_t>(receiver)] = static_cast<double>(to.bytes);
  }
  MPI_Allreduce(MPI_IN_PLACE, bytes.data(), ranks, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  cost.received_bytes = bytes[static_cast<size_t>(rank)];
  MPI_Allreduce(MPI_IN_PLACE, &cost, sizeof cost / sizeof(double), MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  succeeds(cohort_group_destroy(&group));
  if (rank == 0) {
    std::printf(
        "a group of %4d: %3.0f receivers, %3.0f messages, %6.0f B received, %6.0f B kept, %6.0f B at the peak\n", size,
        cost.peers, cost.messages, cost.received_bytes, cost.kept_bytes, cost.peak_bytes);
  }
  return cost;
}

void check_set_up() {
  // Each is the first group of some ranks, which then also find the machine.
  const Cost quarter = cost_of_group(ranks / 4);
  const Cost whole = cost_of_group(ranks);
  // The host's name is a node's, and each doubling adds a round to every agreement.
  constexpr double for_each_member = 16, for_each_host = 8, for_each_doubling = 512;
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  const double hosts = slowest(std::atoi(name.data() + std::strlen("host"))) + 1;
  const double allowed = 0.75 * (for_each_member * ranks + for_each_host * hosts);
  require(quarter.messages > 0 && whole.messages <= 2 * quarter.messages, "messages grow faster than the logarithm");
  require(whole.received_bytes - quarter.received_bytes <= allowed + 2 * for_each_doubling, "too much is received");
  require(quarter.kept_bytes > 0 && whole.kept_bytes - quarter.kept_bytes <= allowed, "too much is kept");
}

// The simulator needs minutes for n rounds among 1,024 ranks. Each takes two links' latency, so the total is known to
// be no less than this.
double least_seconds(const std::string &name) {
  const bool is_linear = name == "ring" || name == "chain" || name == "scatter_ring";
  return is_linear && ranks > 256 ? 1e-6 * (ranks - 1) : 0;
}

std::vector<std::string> timed_candidates(cohort_collective_t collective, bool has_levels) {
  std::vector<std::string> names;
  for (const cohort::algorithms::Algorithm *candidate : cohort::algorithms::candidates(collective)) {
    const bool applies = candidate->build != nullptr || (has_levels && candidate == &cohort::algorithms::hierarchical);
    if (applies && least_seconds(candidate->name) == 0) names.emplace_back(candidate->name);
  }
  return names;
}

// A question mark says that a candidate which was not timed may be the best.
void print_row(cohort_collective_t collective, size_t count, const std::string &chosen,
               const std::map<std::string, double> &times) {
  const double best = std::ranges::min_element(times, {}, [](const auto &entry) { return entry.second; })->second;
  const double ratio = (times.contains(chosen) ? times.at(chosen) : least_seconds(chosen)) / best;
  const bool is_sure = least_seconds("ring") == 0 || best < least_seconds("ring");
  std::printf("%-15s %8zu B  chosen/best %5.2f%s ", traits_of(collective).name, count * sizeof(double), ratio,
              is_sure ? " " : "?");
  for (const auto &[name, seconds] : times) {
    std::printf(" %s%s %.1f", name == chosen ? "*" : "", name.c_str(), seconds * 1e6);
  }
  std::printf("\n");
}

// Making a group is most of the simulator's work, so each one forces a candidate of every collective.
void sweep(const std::vector<cohort_collective_t> &collectives, size_t most_bytes) {
  cohort_group_t usual = new_group("");
  const bool has_levels = algorithm_of(usual, COHORT_BARRIER, 0) == "hierarchical";
  std::map<std::pair<cohort_collective_t, size_t>, std::map<std::string, double>> times;
  for (size_t turn = 0;; ++turn) {
    std::map<cohort_collective_t, std::string> names;
    std::string forced;
    for (const cohort_collective_t collective : collectives) {
      const std::vector<std::string> all = timed_candidates(collective, has_levels);
      if (turn >= all.size()) continue;
      names[collective] = all[turn];
      forced.append(traits_of(collective).name).append(":").append(all[turn]).append(",");
    }
    if (names.empty()) break;
    cohort_group_t group = new_group(forced);
    for (const auto &[collective, name] : names) {
      const size_t blocks = has_blocks(collective) ? static_cast<size_t>(ranks) : 1;
      for (size_t count = 1; count * blocks * sizeof(double) <= most_bytes; count *= count * blocks == 1 ? 64 : 4) {
        times[{collective, count}][name] = Trial(collective, count).run(group);
      }
    }
    start_together();
    succeeds(cohort_group_destroy(&group));
  }

  std::vector<double> longest;
  for (const auto &[row, by_name] : times) {
    for (const auto &entry : by_name) longest.push_back(entry.second);
  }
  MPI_Allreduce(MPI_IN_PLACE, longest.data(), static_cast<int>(longest.size()), MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  auto next = longest.begin();
  for (auto &[row, by_name] : times) {
    for (auto &entry : by_name) entry.second = *next++;
    if (rank == 0) print_row(row.first, row.second, algorithm_of(usual, row.first, row.second), by_name);
  }
  succeeds(cohort_group_destroy(&usual));
}

}  // namespace

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "check") {
    check();
  } else if (words.at(0) == "set-up") {
    check_set_up();
  } else {
    std::vector<cohort_collective_t> collectives;
    for (int number = COHORT_BROADCAST; number <= COHORT_REDUCE_SCATTER; ++number) {
      if (std::ranges::count(words, traits_of(number).name) != 0) {
        collectives.push_back(static_cast<cohort_collective_t>(number));
      }
    }
    sweep(collectives, std::stoul(words.at(1)));
  }
  MPI_Finalize();
}

// cohort-info: where a job's ranks run, and how its calls would go. See cohort-info(1).
#include <mpi.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "support/error.hpp"
#include "tools/info/report.hpp"
#include "topology/discovery.hpp"

namespace cohort::info {
namespace {

constexpr int status_refused = 2;
constexpr int most_ranks = 1024;

constexpr const char *usage =
    "Usage: [mpiexec -n RANKS] cohort-info [OPTION...]\n"
    "Shows ranks, cores, GPUs, NICs, transports and routes. See cohort-info(1).\n\n"
    "      --topology FILE  plan for the machine in an XML file from lstopo\n"
    "  -n, --ranks NUMBER   the ranks to plan for (one for each GPU, or else each core)\n"
    "      --json           print JSON\n"
    "  -h, --help           print this text\n"
    "      --version        print the version\n";

struct Options {
  std::string file;
  int ranks = 0;
  bool json = false;
  std::string answer;  // to print in place of a report
};

int parse_ranks(std::string_view text) {
  int ranks = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), ranks);
  if (error != std::errc() || end != text.end() || ranks < 1 || ranks > most_ranks) {
    fail(COHORT_ERR_ARGUMENT, "--ranks is ", in_quotes(text), "; give a number from 1 to ", most_ranks);
  }
  return ranks;
}

Options parse_options(std::span<char *> words) {
  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const std::string_view name = word.substr(0, word.find('='));
    const auto value = [&] {
      const std::string_view text = name != word ? word.substr(name.size() + 1) : ++i < words.size() ? words[i] : "";
      if (text.empty()) fail(COHORT_ERR_ARGUMENT, name, " needs a value; see --help");
      return text;
    };
    if (name == "--topology") {
      options.file = value();
    } else if (name == "--ranks" || name == "-n") {
      options.ranks = parse_ranks(value());
    } else if (word == "--json") {
      options.json = true;
    } else if (word == "--help" || word == "-h") {
      options.answer = usage;
    } else if (word == "--version") {
      options.answer = concat("Cohort ", cohort_version_text(), "\n");
    } else {
      fail(COHORT_ERR_ARGUMENT, in_quotes(word), " is not an option; see --help");
    }
  }
  if (options.ranks != 0 && options.file.empty()) {
    fail(COHORT_ERR_ARGUMENT, "--ranks needs --topology; to see a job here, start cohort-info with mpiexec or srun");
  }
  return options;
}

// Only a survey starts MPI, which a login node may not allow. Otherwise the launcher's variables tell who speaks.
bool is_speaker() {
  for (const char *name : {"PMIX_RANK", "PMI_RANK"}) {
    if (const char *rank = std::getenv(name)) return std::string_view(rank) == "0";
  }
  return true;
}

void complain(const std::string &text) { std::fprintf(stderr, "cohort-info: %s\n", text.c_str()); }

int print(const std::string &text) {
  if (std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0) return EXIT_SUCCESS;
  complain("the report could not be written");
  return EXIT_FAILURE;
}

int print(Report report, const Options &options) {
  add_warnings(report);
  return print(options.json ? as_json(report) : as_tables(report));
}

// hwloc trusts its input, and crashes on well-formed XML that lacks some attributes.
void blame_file_for_crashes(void (*handler)(int)) {
  for (const int number : {SIGSEGV, SIGABRT}) std::signal(number, handler);
}

void refuse_file(int /*signal*/) {
  constexpr std::string_view text = "cohort-info: the file is no topology that hwloc can read; it crashed on it\n";
  _exit(write(STDERR_FILENO, text.data(), text.size()) > 0 ? status_refused : EXIT_FAILURE);
}

topology::Machine read_file(const std::string &file) {
  blame_file_for_crashes(refuse_file);
  topology::Machine machine = topology::read_machine(file);
  blame_file_for_crashes(SIG_DFL);
  return machine;
}

int report_on_job(const Options &options) {
  PMPI_Init(nullptr, nullptr);
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int status = EXIT_SUCCESS;
  cohort_options_t world = COHORT_OPTIONS_INIT;
  world.memory = COHORT_MEMORY_HOST;
  if (cohort_init(&world) != COHORT_SUCCESS) {
    if (rank == 0) complain(cohort_last_error());
    status = status_refused;
  } else {
    try {
      Report report = survey();
      if (rank == 0) status = print(std::move(report), options);
    } catch (const std::exception &error) {
      // Only this rank may know of the failure, so the others can't be asked to leave.
      complain(concat("rank ", rank, ": ", error.what()));
      PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    cohort_finalize();
  }
  // A launcher ends the job at the first failing exit, which must not come before rank 0 has spoken.
  PMPI_Barrier(MPI_COMM_WORLD);
  PMPI_Finalize();
  return status;
}

int run(std::span<char *> words) {
  try {
    const Options options = parse_options(words);
    if (options.answer.empty() && options.file.empty()) return report_on_job(options);
    if (!is_speaker()) return EXIT_SUCCESS;
    if (!options.answer.empty()) return print(options.answer);
    return print(plan(options.file, read_file(options.file), options.ranks), options);
  } catch (const std::exception &error) {
    if (!is_speaker()) return EXIT_SUCCESS;  // the speaker's status ends the job, once it has spoken
    complain(error.what());
    return status_refused;
  }
}

}  // namespace
}  // namespace cohort::info

int main(int argc, char **argv) {
  setenv("COHORT_ERRORS", "return", 1);  // It checks every result, and expects some calls to fail.
  return cohort::info::run({argv + 1, argv + argc});
}

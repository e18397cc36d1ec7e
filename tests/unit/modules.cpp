#include "progress/modules.hpp"

#include <boost/test/unit_test.hpp>
#include <cstdlib>

namespace {

using cohort::progress::load_module;
using cohort::progress::Module;
using Directories = std::vector<std::string>;

// Tests run in the build directory.
#define SAMPLE_MODULES "tests/unit/.libs"
const Directories directories{"/nonexistent", SAMPLE_MODULES};

bool has(const std::string &text, const char *part) { return text.find(part) != std::string::npos; }

class Variable {
 public:
  Variable(const char *name, const char *value) : name_(name) { setenv(name, value, 1); }
  ~Variable() { unsetenv(name_); }
  Variable(const Variable &) = delete;

 private:
  const char *name_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(modules)

BOOST_AUTO_TEST_CASE(an_older_table_is_filled_up_with_zeros) {
  const Module sample = load_module("sample", directories);
  BOOST_TEST(sample.trouble == "");
  BOOST_TEST((sample.version == std::array{3, 1, 4}));
  BOOST_REQUIRE(sample.transport.has_value());
  BOOST_TEST(sample.transport->name == std::string("sample"));
  BOOST_TEST(sample.transport->channel_card_size == 0U);
}

BOOST_AUTO_TEST_CASE(one_that_cannot_work_keeps_its_reason_and_version) {
  const Variable trouble("SAMPLE_TROUBLE", "no cable");
  const Module sample = load_module("sample", directories);
  BOOST_TEST(sample.trouble == "no cable");
  BOOST_TEST(sample.version[0] == 3);
  BOOST_TEST(!sample.transport.has_value());
}

BOOST_AUTO_TEST_CASE(a_channel_that_could_not_run_is_refused) {
  const Variable channel("SAMPLE_CHANNEL", "1");
  const std::string trouble = load_module("sample", directories).trouble;
  BOOST_TEST(has(trouble, "has open_channel, but lacks"), trouble);
}

BOOST_AUTO_TEST_CASE(another_abi_is_refused_before_anything_of_it_is_called) {
  const Module stranger = load_module("stranger", directories);
  BOOST_TEST(has(stranger.trouble, "stranger.so was built for ABI 999"), stranger.trouble);
  BOOST_TEST(stranger.version[0] == 0);
  BOOST_TEST(!stranger.transport.has_value());
}

BOOST_AUTO_TEST_CASE(a_missing_one_is_reported_with_the_places_searched) {
  const std::string trouble = load_module("absent", directories).trouble;
  BOOST_TEST(has(trouble, "absent.so in /nonexistent or " SAMPLE_MODULES), trouble);
}

BOOST_AUTO_TEST_CASE(empty_entries_of_the_path_are_not_the_current_directory) {
  const Variable path("COHORT_PLUGIN_PATH", ":/a::/b c:");
  const Directories found = cohort::progress::module_directories();
  BOOST_REQUIRE(found.size() == 3U);
  BOOST_TEST(found[0] == "/a");
  BOOST_TEST(found[1] == "/b c");
  BOOST_TEST((found[2].starts_with('/') && found[2].ends_with("/cohort")), found[2]);
}

BOOST_AUTO_TEST_CASE(every_transport_is_available_or_has_a_reason) {
  int count = 0;
  for (const char *name = nullptr; (name = cohort_transport_name(count)) != nullptr; ++count) {
    cohort_transport_info_t info = COHORT_TRANSPORT_INFO_INIT;
    BOOST_TEST(cohort_query_transport(name, &info) == COHORT_SUCCESS);
    BOOST_TEST((info.available != 0) == (*info.reason == 0), name);
  }
  BOOST_TEST(count == 4);
  BOOST_TEST(cohort_transport_name(-1) == nullptr);

  cohort_transport_info_t info = COHORT_TRANSPORT_INFO_INIT;
  BOOST_TEST(cohort_query_transport(" MPI", &info) == COHORT_SUCCESS);
  BOOST_TEST((info.available == 1 && info.major >= 3));
  BOOST_TEST(cohort_query_transport("../sample", &info) == COHORT_ERR_NOT_FOUND);
  BOOST_TEST(cohort_query_transport(nullptr, &info) == COHORT_ERR_ARGUMENT);
  info.struct_size = 0;
  BOOST_TEST(cohort_query_transport("mpi", &info) == COHORT_ERR_ARGUMENT);
}

BOOST_AUTO_TEST_CASE(the_version_is_the_headers) {
  std::array version{-1, -1, -1};
  cohort_version(&version[0], &version[1], nullptr);
  cohort_version(nullptr, nullptr, &version[2]);
  BOOST_TEST((version == std::array{COHORT_VERSION_MAJOR, COHORT_VERSION_MINOR, COHORT_VERSION_PATCH}));
}

BOOST_AUTO_TEST_SUITE_END()

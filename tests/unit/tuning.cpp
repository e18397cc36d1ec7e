#include "collectives/tuning.hpp"

#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <fstream>

#include "support/error.hpp"

namespace {

using namespace cohort;
using namespace std::string_literals;

// A file with this text, and what comes of reading it.
class Tuning {
 public:
  explicit Tuning(const std::string &text) {
    close(mkstemp(path_.data()));
    std::ofstream(path_, std::ios::binary) << text;
    try {
      lines_ = read_word_file("COHORT_TUNING_FILE", path_);
      rules = collectives::parse_tuning(lines_);
    } catch (const Error &error) {
      result = error.result();
      message = error.what();
    }
    unlink(path_.c_str());
  }

  std::vector<algorithms::Rule> rules;
  cohort_result_t result = COHORT_SUCCESS;
  std::string message;

 private:
  std::string path_ = "tuning-XXXXXX";
  std::vector<WordLine> lines_;
};

void check_refused(const std::string &text, const std::string &words, cohort_result_t result = COHORT_ERR_ARGUMENT) {
  const Tuning tuning(text);
  BOOST_TEST(tuning.result == result, text);
  BOOST_TEST(tuning.message.find(words) != std::string::npos, tuning.message << " lacks " << words);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tuning)

// Every later version must read this as it stands.
BOOST_AUTO_TEST_CASE(format_1) {
  const Tuning tuning(
      "# a comment\nformat 1\n\n"
      "allreduce 2 8-64 0-64K ring\n"
      "broadcast 4- any 1MiB- chain mpi-is-faster  # and another\n"
      "format 1\n"
      "alltoallv * 3 any pairwise\n");
  BOOST_REQUIRE_MESSAGE(tuning.rules.size() == 3, tuning.message);
  const algorithms::Rule &first = tuning.rules[0];
  BOOST_TEST((first.collective == COHORT_ALLREDUCE && first.algorithm->name == "ring"s && !first.mpi_is_faster));
  BOOST_TEST((first.nodes.least == 2 && first.nodes.most == 2 && first.ranks.least == 8 && first.ranks.most == 64));
  BOOST_TEST((first.bytes.least == 0 && first.bytes.most == 65536));
  BOOST_TEST(std::string(first.reason).ends_with("line 4"));
  const algorithms::Rule &second = tuning.rules[1];
  BOOST_TEST(
      (second.nodes.least == 4 && second.nodes.most == INT_MAX && second.ranks.least == 1 && second.mpi_is_faster));
  BOOST_TEST((second.bytes.least == 1 << 20 && second.bytes.most == SIZE_MAX));
}

BOOST_AUTO_TEST_CASE(as_people_save_it) {
  for (const std::string text : {
           "format 1\nallreduce 2 4 512-65536 ring",
           "format 1\r\nallreduce 2 4 512B-64K ring\r\n",
           "format 1\rallreduce 2 4 512-64kb ring\r",
           "\xef\xbb\xbf"
           "FORMAT 1\nAllReduce 2 4 512-64KiB RING\n\n\n",
           "  format\t1 #\n\tallreduce\t2\xc2\xa0"
           "4   512-64k\tring#fast \n",
       }) {
    const Tuning tuning(text);
    BOOST_REQUIRE_MESSAGE(tuning.rules.size() == 1, tuning.message);
    const algorithms::Rule &rule = tuning.rules[0];
    BOOST_TEST((rule.bytes.least == 512 && rule.bytes.most == 65536 && rule.ranks.most == 4), text);
    BOOST_TEST(std::string(rule.reason).ends_with("line 2"));
  }
}

BOOST_AUTO_TEST_CASE(mistakes_name_their_line) {
  const std::string start = "format 1\r\n\r\n";
  check_refused(start + "alreduce 1 2 any ring", "line 3 names \"alreduce\", which is no collective; use barrier");
  check_refused(start + "allreduce 1 2 any tree", "line 3 names \"tree\", which is no algorithm for allreduce; use");
  check_refused(start + "allreduce 1 2 64 K ring", "line 3 has 6 words");
  check_refused(start + "allreduce 2 ring", "line 3 has 3 words");
  check_refused(start + "allreduce 0 2 any ring", "line 3 has \"0\" for the nodes");
  check_refused(start + "allreduce 1 2K any ring", "line 3 has \"2k\" for the ranks");
  check_refused(start + "allreduce 1 3000000000 any ring", "for the ranks");
  check_refused(start + "allreduce 1 2 1M-1K ring", "runs backwards");
  check_refused(start + "gatherv 1 2 0-1K direct", "no size in common");
  for (const char *bytes : {"1.5M", "-4", "1,024", "4X", "1-2-3", "99999999999T", "99999999999999999999"}) {
    check_refused(concat(start, "allreduce 1 2 ", bytes, " ring"), "for the bytes");
  }
}

BOOST_AUTO_TEST_CASE(other_files_are_refused) {
  check_refused("", "has nothing in it");
  check_refused("allreduce 1 2 any ring\n", "line 1 must be \"format 1\"");
  check_refused("format 2\n", "reads only format 1", COHORT_ERR_UNSUPPORTED);
  check_refused(
      "\xff\xfe"
      "f\0o\0"s,
      "save it as UTF-8");
  check_refused(std::string(300000, '\n'), "larger than 256 KiB");
  std::string many = "format 1\n";
  for (int i = 0; i < 1001; ++i) many += "barrier 1 2 any shm\n";
  check_refused(many, "line 1002 is past the limit");
  BOOST_CHECK_THROW(read_word_file("COHORT_TUNING_FILE", "."), Error);
  BOOST_CHECK_THROW(read_word_file("COHORT_TUNING_FILE", "no such file"), Error);
}

BOOST_AUTO_TEST_SUITE_END()

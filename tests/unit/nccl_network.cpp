// The warning that NCCL takes TCP, on made-up copies of /sys/class.
#include "gpu/nccl_network.hpp"

#include <unistd.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace {

namespace fs = std::filesystem;

struct Node {
  Node() {
    for (const char *name : {"NCCL_NET", "NCCL_NET_PLUGIN", "NCCL_IB_DISABLE"}) unsetenv(name);
    fs::create_directories(classes / "net/eth0");
  }
  Node(const Node &) = delete;
  ~Node() {
    std::error_code ignored;
    fs::remove_all(classes, ignored);
  }

  void add_adapter(const char *name, const char *driver, const char *state) const {
    const fs::path adapter = classes / "infiniband" / name;
    fs::create_directories(adapter / "ports/1");
    fs::create_directories(adapter / "device");
    fs::create_symlink(fs::path("../../bus/pci/drivers") / driver, adapter / "device/driver");
    std::ofstream(adapter / "ports/1/state") << state << '\n';
  }
  std::string word(std::vector<std::string> libraries = {}) const {
    libraries.emplace_back("/usr/lib/libnccl.so.2");
    return cohort::gpu::nccl::word_on_network(classes, libraries);
  }

  const fs::path classes = fs::temp_directory_path() / ("cohort-classes-" + std::to_string(getpid()));
  const std::string verbs = "/usr/lib/libibverbs.so.1";
  const std::string plugin = "/opt/lib/libnccl-net-ofi.so";
};

bool has(const std::string &text, const char *words) { return text.find(words) != std::string::npos; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(nccl_network, Node)

BOOST_AUTO_TEST_CASE(ethernet_and_idle_adapters_get_no_word) {
  BOOST_TEST(word() == "");
  add_adapter("mlx5_0", "mlx5_core", "1: DOWN");
  BOOST_TEST(word() == "");
}

BOOST_AUTO_TEST_CASE(slingshot_needs_the_plugin) {
  fs::create_directories(classes / "cxi/cxi0");
  BOOST_TEST(has(word({verbs}), "Slingshot"));
  BOOST_TEST(has(word(), "aws-ofi-nccl"));
  BOOST_TEST(word({plugin}) == "");
  setenv("NCCL_NET", "Socket", 1);
  BOOST_TEST(word() == "");
  unsetenv("NCCL_NET");
}

BOOST_AUTO_TEST_CASE(so_does_efa) {
  add_adapter("rdmap16s27", "efa", "4: ACTIVE");
  BOOST_TEST(has(word({verbs}), "EFA"));
  BOOST_TEST(word({plugin}) == "");
}

BOOST_AUTO_TEST_CASE(infiniband_needs_verbs) {
  add_adapter("mlx5_0", "mlx5_core", "4: ACTIVE");
  BOOST_TEST(has(word(), "Install libibverbs"));
  BOOST_TEST(word({verbs}) == "");
}

BOOST_AUTO_TEST_CASE(the_loaded_libraries_are_found) {
  BOOST_TEST(std::ranges::any_of(cohort::gpu::nccl::loaded_libraries(),
                                 [](const std::string &path) { return has(path, "libc.so"); }));
}

BOOST_AUTO_TEST_SUITE_END()

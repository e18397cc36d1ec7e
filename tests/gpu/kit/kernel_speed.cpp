// kernel-speed SIDE RUNS [--without-cub]: the GPU's time for Cohort's kernels on a cube of doubles, beside what CUDA
// offers for the same work. One rank runs it.
#include <cmath>
#include <numeric>
#include <string>

#include "tests/gpu/kit/timing.hpp"

cudaError_t cub_sum(void *scratch, size_t &scratch_bytes, const double *terms, double *sum, int count,
                    cudaStream_t stream);

namespace kit {
namespace {

class Cube {
 public:
  Cube(size_t side, size_t runs) : side_(side), runs_(runs) {}

  // A rank's exchange with itself packs and then unpacks, so it passes over the layers twice, and each copy once.
  void time_packing() {
    std::iota(values_.begin(), values_.end(), 0.0);
    cube_.write(values_);
    std::printf("%-28s %16s %18s %12s\n", "us on the GPU", "pack and unpack", "cudaMemcpy3DAsync", "dense copy");
    for (const size_t layers : {size_t{1}, side_ / 2}) {
      for (size_t axis = 0; axis < 3; ++axis) time_layers(axis, layers);
    }
  }

  // The exact sum is slowest where neighbouring terms differ in size, since a thread then hands its digits on.
  void time_sums(bool has_cub) {
    std::printf("%-28s %16s %18s %12s\n", "us on the GPU", "exact sum", "exact dot", "CUB's sum");
    for (const uint64_t exponents : {1, 400}) {
      for (size_t i = 0; i < values_.size(); ++i)
        values_[i] =
            std::ldexp(1.0 + 1.0 / static_cast<double>(i + 2), static_cast<int>(i * 2654435761U % 1000003 % exponents));
      cube_.write(values_);
      const double sum = time_exact(false);
      const double dot = time_exact(true);
      const std::string name = std::to_string(values_.size()) + " terms, " + std::to_string(exponents) + " exponents";
      std::printf("%-28s %16.2f %18.2f %12.2f\n", name.c_str(), sum, dot, has_cub ? time_cub() : NAN);
    }
  }

 private:
  // A graph of several runs leaves the host's launches out.
  double time(const Work &work) const {
    const size_t repeats = std::min<size_t>(runs_, 20);
    const Graph graph(job_.stream, [&] {
      for (size_t i = 0; i < repeats; ++i) work();
    });
    const auto launch_and_wait = [&] {
      graph.launch();
      check(cudaStreamSynchronize(job_.stream));
    };
    return microseconds(launch_and_wait, runs_, job_.stream) / static_cast<double>(repeats);
  }

  void time_layers(size_t axis, size_t layers) const {
    const cohort_box_t whole{{}, {side_, side_, side_}, {}, 0};
    cohort_box_t box = whole;
    box.shape[axis] = layers;
    const size_t count = layers * side_ * side_;
    const Array dense(count, job_.stream);
    const auto time_and_read = [&](const Work &work) {
      dense.write(std::vector(count, -1.0));
      const double median = time(work);
      return std::pair(median, dense.read());
    };

    cohort_pattern_t pattern = nullptr;
    check(cohort_pattern_from_boxes(3, &whole, 1, &box, 1, nullptr, 0, job_.group, &pattern));
    const auto [packing, packed] =
        time_and_read([&] { check(cohort_exchange(cube_.data(), dense.data(), 1, COHORT_FLOAT64, pattern, nullptr)); });
    check(cohort_pattern_destroy(&pattern));

    cudaMemcpy3DParms copy{};
    copy.srcPtr = {cube_.data(), side_ * sizeof(double), side_, side_};
    copy.dstPtr = {dense.data(), box.shape[2] * sizeof(double), box.shape[2], box.shape[1]};
    copy.extent = {box.shape[2] * sizeof(double), box.shape[1], box.shape[0]};
    copy.kind = cudaMemcpyDeviceToDevice;
    const auto [strided, copied] = time_and_read([&] { check(cudaMemcpy3DAsync(&copy, job_.stream)); });
    require(packed == copied && packed[0] == 0, "the exchange and cudaMemcpy3DAsync disagree");

    const double plain = time([&] {
      check(cudaMemcpyAsync(dense.data(), cube_.data(), count * sizeof(double), cudaMemcpyDefault, job_.stream));
    });
    const std::string name =
        std::to_string(box.shape[0]) + " x " + std::to_string(box.shape[1]) + " x " + std::to_string(box.shape[2]);
    std::printf("%-28s %16.2f %18.2f %12.2f\n", name.c_str(), packing, strided, plain);
  }

  double time_exact(bool multiplies) const {
    const auto add = [&](const double *terms, double *sum, cohort_group_t group) {
      check(multiplies ? cohort_exact_dot(terms, terms, sum, values_.size(), COHORT_FLOAT64, group, nullptr)
                       : cohort_exact_sum(terms, sum, values_.size(), COHORT_FLOAT64, group, nullptr));
    };
    const double median = time([&] { add(cube_.data(), sum_.data(), job_.group); });
    double wanted = 0;
    add(values_.data(), &wanted, cohort_world());
    require(sum_.read()[0] == wanted, "an exact sum differs from the host's");
    return median;
  }

  double time_cub() const {
    size_t bytes = 0;
    const auto add = [&](void *scratch) {
      check(cub_sum(scratch, bytes, cube_.data(), sum_.data(), static_cast<int>(values_.size()), job_.stream));
    };
    add(nullptr);
    const Array scratch(bytes / sizeof(double) + 1, job_.stream);
    // The first launch loads the kernels, which a capture may not.
    add(scratch.data());
    const double median = time([&] { add(scratch.data()); });
    require(std::abs(sum_.read()[0] / std::reduce(values_.begin(), values_.end()) - 1) < 1e-6, "CUB's sum is wrong");
    return median;
  }

  size_t side_;
  size_t runs_;
  Job job_;
  std::vector<double> values_ = std::vector<double>(side_ * side_ * side_);
  Array cube_{values_.size(), job_.stream}, sum_{1, job_.stream};
};

}  // namespace
}  // namespace kit

int main(int argc, char **argv) {
  const bool has_cub = argc != 4 || argv[3] != std::string_view("--without-cub");
  const long side = argc == (has_cub ? 3 : 4) ? std::strtol(argv[1], nullptr, 10) : 0;
  const long runs = side > 0 ? std::strtol(argv[2], nullptr, 10) : 0;
  kit::require(side >= 2 && side <= 1024 && runs > 0, "give the cube's side, from 2 to 1024, and the number of runs");
  kit::Cube cube(static_cast<size_t>(side), static_cast<size_t>(runs));
  cube.time_packing();
  cube.time_sums(has_cub);
}

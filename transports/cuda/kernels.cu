#include <device_launch_parameters.h>

#include <algorithm>
#include <array>
#include <span>

#include "reduce/catalogue.hpp"
#include "reduce/types.hpp"
#include "support/error.hpp"
#include "transports/cuda/calls.hpp"
#include "transports/cuda/kernels.hpp"

namespace cohort::cuda {
namespace {

using reduce::Native;

template <class Format>
COHORT_SCALAR typename Format::Value load(const void *array, size_t i) {
  return Format::decode(static_cast<const typename Format::Stored *>(array)[i]);
}

template <class Format>
COHORT_SCALAR void store(void *array, size_t i, typename Format::Value value) {
  static_cast<typename Format::Stored *>(array)[i] = Format::encode(value);
}

template <class Format, class Method>
struct Widen {
  COHORT_SCALAR static void run(const Work &work, size_t i) {
    store<Native<typename Method::Partial>>(work.out, i, Method::lift(load<Format>(work.left, i), work.factor));
  }
};

template <class Format, class Method>
struct Combine {
  COHORT_SCALAR static void run(const Work &work, size_t i) {
    store<Format>(work.out, i, Method::combine(load<Format>(work.left, i), load<Format>(work.right, i)));
  }
};

template <class Format, class Method>
struct Narrow {
  COHORT_SCALAR static void run(const Work &work, size_t i) {
    store<Format>(work.out, i,
                  Method::finish(load<Native<typename Method::Partial>>(work.left, i), static_cast<int>(work.ranks)));
  }
};

template <class Format, class Method>
struct Identity {
  COHORT_SCALAR static void run(const Work &work, size_t i) { store<Format>(work.out, i, Method::identity()); }
};

// Turning all bits of a negative float, and the sign of any other, gives an integer in the floats' order. A NaN gets
// the key that wins.
template <class Format, reduce::End Wanted>
struct ToKeys {
  using Bits = typename Format::Stored;
  COHORT_SCALAR static void run(const Work &work, size_t i) {
    const Bits bits = load<Native<Bits>>(work.left, i);
    const Bits key = (bits & Format::sign) != 0 ? ~bits : bits | Format::sign;
    const Bits winner = Wanted == reduce::End::least ? 0 : ~Bits{0};
    store<Native<Bits>>(work.out, i, (bits & Format::magnitude) > Format::greatest ? winner : key);
  }
};

template <class Format>
struct FromKeys {
  using Bits = typename Format::Stored;
  COHORT_SCALAR static void run(const Work &work, size_t i) {
    const Bits key = load<Native<Bits>>(work.left, i);
    const Bits bits = (key & Format::sign) != 0 ? key & Format::magnitude : ~key;
    store<Native<Bits>>(work.out, i, (bits & Format::magnitude) > Format::greatest ? Bits{Format::nan} : bits);
  }
};

template <class Body>
__global__ void for_each_scalar(Work work) {
  const size_t stride = size_t{gridDim.x} * blockDim.x;
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < work.scalars; i += stride) Body::run(work, i);
}

struct Kernels {
  std::array<void (*)(Work), COHORT_KERNEL_FROM_KEYS + 1> steps{};
  size_t scalars = 0;  // of one element; zero if the operator doesn't apply
};

class Table {
 public:
  Table() {
    reduce::for_each_operation([this](cohort_dtype_t dtype, int op, auto operation) { add(dtype, op, operation); });
    add_keys<reduce::Float32>(COHORT_FLOAT32);
    add_keys<reduce::Float64>(COHORT_FLOAT64);
  }

  const Kernels *find(cohort_dtype_t dtype, int op) const {
    if (!reduce::is_builtin_type(dtype) || !(reduce::is_builtin_operator(op) || op == reduce::premul_sum_kind)) {
      return nullptr;
    }
    return &entries_[index(dtype, op)];
  }

  std::span<const Kernels> entries() const { return entries_; }

 private:
  static constexpr size_t columns = reduce::builtin_operator_count + 1;

  static size_t index(cohort_dtype_t dtype, int op) {
    return static_cast<size_t>(dtype - COHORT_BYTE) * columns +
           (op == reduce::premul_sum_kind ? columns - 1 : static_cast<size_t>(op - COHORT_SUM));
  }

  // The same steps as on the host, since one schedule serves both.
  template <class Format, class Method, int Scalars>
  void add(cohort_dtype_t dtype, int op, reduce::Operation<Format, Method, Scalars> /*operation*/) {
    using Partial = typename Method::Partial;
    Kernels &kernels = entries_[index(dtype, op)];
    kernels.scalars = Scalars;
    if constexpr (Method::plain && sizeof(Partial) == sizeof(typename Format::Stored)) {
      kernels.steps[COHORT_KERNEL_COMBINE] = for_each_scalar<Combine<Format, Method>>;
    } else {
      kernels.steps[COHORT_KERNEL_WIDEN] = for_each_scalar<Widen<Format, Method>>;
      kernels.steps[COHORT_KERNEL_COMBINE] = for_each_scalar<Combine<Native<Partial>, Method>>;
      kernels.steps[COHORT_KERNEL_NARROW] = for_each_scalar<Narrow<Format, Method>>;
    }
    if constexpr (Method::has_identity)
      kernels.steps[COHORT_KERNEL_IDENTITY] = for_each_scalar<Identity<Format, Method>>;
  }

  template <class Format>
  void add_keys(cohort_dtype_t dtype) {
    auto &least = entries_[index(dtype, COHORT_MIN)].steps;
    auto &greatest = entries_[index(dtype, COHORT_MAX)].steps;
    least[COHORT_KERNEL_TO_KEYS] = for_each_scalar<ToKeys<Format, reduce::End::least>>;
    greatest[COHORT_KERNEL_TO_KEYS] = for_each_scalar<ToKeys<Format, reduce::End::greatest>>;
    least[COHORT_KERNEL_FROM_KEYS] = greatest[COHORT_KERNEL_FROM_KEYS] = for_each_scalar<FromKeys<Format>>;
  }

  std::array<Kernels, reduce::builtin_type_count * columns> entries_{};
};

const Table &table() {
  static const Table only;
  return only;
}

}  // namespace

void load_kernels() {
  for (const Kernels &kernels : table().entries()) {
    for (const auto step : kernels.steps) {
      if (step == nullptr) continue;
      cudaFuncAttributes attributes;
      check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void *>(step)), "cudaFuncGetAttributes");
    }
  }
}

void launch(const cohort_kernel_t &kernel, cudaStream_t stream) {
  constexpr size_t threads = 256;
  constexpr size_t most_blocks = 4096;
  const Kernels *kernels = table().find(kernel.dtype, kernel.op);
  const auto function = kernels != nullptr ? kernels->steps.at(kernel.step) : nullptr;
  if (kernel.count == 0 || (function == nullptr && kernel.step == COHORT_KERNEL_IDENTITY)) return;
  if (function == nullptr) {
    fail(COHORT_ERR_UNSUPPORTED, "there is no kernel for step ", static_cast<int>(kernel.step), " of operator ",
         kernel.op, " on type ", kernel.dtype);
  }
  Work work{kernel.out, kernel.left, kernel.right, kernel.count * kernels->scalars, kernel.factor, kernel.ranks};
  void *arguments[] = {&work};
  const auto blocks = static_cast<unsigned>(std::min((work.scalars + threads - 1) / threads, most_blocks));
  check(cudaLaunchKernel(reinterpret_cast<const void *>(function), dim3(blocks), dim3(threads), arguments, 0, stream),
        "cudaLaunchKernel");
}

}  // namespace cohort::cuda

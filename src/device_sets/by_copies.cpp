// A device set's collectives without NCCL: one member fetches and reduces, in member order, and hands the result out.
#include <algorithm>

#include "device_sets/work.hpp"

namespace cohort::device_sets {
namespace {

constexpr size_t segment_bytes = size_t{4} << 20;

// The first GPU among the results, or else among the inputs.
int worker_for(const reduce::Reduction &reduction, std::span<const gpu::Pointer> inputs,
               std::span<const gpu::Pointer> outputs) {
  if (!gpu::has_kernels(reduction)) return gpu::host;
  for (const std::span<const gpu::Pointer> pointers : {outputs, inputs}) {
    for (const gpu::Pointer pointer : pointers) {
      if (pointer.device != gpu::host) return pointer.device;
    }
  }
  return gpu::host;
}

void fold_on_host(const Work &work, std::span<const gpu::Pointer> inputs, std::span<const gpu::Pointer> outputs) {
  std::vector<const void *> from(inputs.size());
  std::ranges::transform(inputs, from.begin(), &gpu::Pointer::data);
  const std::vector<double> factors(inputs.size(), work.reduction.factor());
  work.reduction.fold(outputs[0].data, from.data(), factors.data(), static_cast<int>(from.size()), work.count);
  gpu::Copier copier;
  for (const gpu::Pointer output : outputs.subspan(1)) copier.copy(output, outputs[0], work.count * work.element_size);
}

// Each segment of all inputs is read before that of any output is written, so this works in place.
void fold(const Work &work, std::span<const gpu::Pointer> inputs, std::span<const gpu::Pointer> outputs) {
  if (std::ranges::all_of(inputs, [](gpu::Pointer input) { return input.device == gpu::host; })) {
    return fold_on_host(work, inputs, outputs);
  }
  const reduce::Reduction &reduction = work.reduction;
  const int worker = worker_for(reduction, inputs, outputs);
  const size_t step = std::clamp<size_t>(segment_bytes / reduction.partial_size(), 1, work.count);
  const auto fetched = gpu::Memory::wait_and_allocate(worker, step * work.element_size);
  const auto total = gpu::Memory::wait_and_allocate(worker, step * reduction.partial_size());
  const auto widened =
      gpu::Memory::wait_and_allocate(worker, reduction.is_direct() ? 0 : step * reduction.partial_size());
  gpu::Copier copier;
  for (size_t done = 0; done < work.count; done += step) {
    const size_t count = std::min(step, work.count - done);
    const size_t offset = done * work.element_size;
    for (size_t member = 0; member < inputs.size(); ++member) {
      gpu::Pointer operand = inputs[member] + offset;
      if (operand.device != worker) {
        copier.copy(fetched.pointer(), operand, count * work.element_size);
        if (worker == gpu::host) copier.finish();
        operand = fetched.pointer();
      }
      const gpu::Stream stream = copier.stream(worker);
      if (member == 0 || !reduction.is_direct()) {
        const gpu::Pointer partials = (member == 0 ? total : widened).pointer();
        stream.widen(reduction, partials.data, operand.data, count);
        operand = partials;
      }
      if (member != 0) stream.combine(reduction, total.pointer().data, total.pointer().data, operand.data, count);
    }
    const gpu::Pointer result = (reduction.is_direct() ? total : fetched).pointer();
    copier.stream(worker).narrow(reduction, result.data, total.pointer().data, count, static_cast<int>(inputs.size()));
    copier.finish();
    for (const gpu::Pointer output : outputs) copier.copy(output + offset, result, count * work.element_size);
    copier.finish();
  }
}

}  // namespace

void run_by_copies(const Work &work) {
  std::vector<gpu::Pointer> inputs;
  std::vector<gpu::Pointer> outputs;
  for (const Work::Share &share : work.shares) {
    gpu::wait_for(share.stream);
    if (share.send.data != nullptr) inputs.push_back(share.send);
    if (share.recv.data != nullptr) outputs.push_back(share.recv);
  }
  const size_t block = work.count * work.element_size;
  if (work.collective == COHORT_REDUCE_SCATTER) {
    for (const gpu::Pointer &output : outputs) {
      fold(work, inputs, {&output, 1});
      for (gpu::Pointer &input : inputs) input = input + block;
    }
  } else if (traits_of(work.collective).reduces) {
    fold(work, inputs, outputs);
  } else {
    gpu::Copier copier;
    for (const gpu::Pointer output : outputs) {
      for (size_t i = 0; i < inputs.size(); ++i) copier.copy(output + i * block, inputs[i], block);
    }
    copier.finish();
  }
}

}  // namespace cohort::device_sets

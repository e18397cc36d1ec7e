#include "exchange/gpu/stager.hpp"

#include "gpu/arbiter.hpp"
#include "gpu/staging_buffer.hpp"
#include "layout/cursor.hpp"

namespace cohort::exchange {
namespace {

void pack_part(const Part &part, const void *array, std::byte *packed) {
  if (part.bytes != 0) layout::Cursor(*part.layout, part.field->item_bytes).pack(array, packed, part.bytes);
}

void unpack_part(const Part &part, void *array, const std::byte *packed, bool folds) {
  if (part.bytes == 0) return;
  layout::Cursor(*part.layout, part.field->item_bytes)
      .unpack(array, packed, part.bytes, {folds ? &part.field->reduction : nullptr});
}

}  // namespace

progress::Task Stager::prepare(int carrier) {
  if (carrier != gpu::none) co_await add_gpu(carrier);
  for (const int device : placement_.devices()) {
    if (device != carrier) co_await add_gpu(device);
  }
}

progress::Task Stager::add_gpu(int device) {
  if (count_ == gpus_.size()) gpus_.emplace_back();
  Packer &packer = gpus_[count_++].packer;
  if (packer.prepare(messages_, placement_, device, false, false)) co_return;
  co_await progress::until([&] { return gpu::Arbiter::of(device).nccl_has_drained(); });
  packer.prepare(messages_, placement_, device, false, true);
}

void Stager::release() noexcept {
  for (size_t i = 0; i < count_; ++i) {
    try {
      std::exchange(gpus_[i].busy, {}).synchronize();
    } catch (...) {  // The GPU has failed, and there is no telling what became of its work.
      quarantine();
    }
    gpus_[i].packer.release();
  }
  count_ = 0;
  on_host_ = {};
  places_ = {};
}

void Stager::quarantine() noexcept {
  on_host_.quarantine();
  places_.quarantine();
  for (size_t i = 0; i < count_; ++i) {
    for (const gpu::SharedMemory &memory : gpus_[i].packer.memory()) memory->quarantine();
  }
}

progress::Task Stager::finish_gpus() {
  for (size_t i = 0; i < count_; ++i) gpus_[i].finished.record(gpus_[i].busy);
  for (size_t i = 0; i < count_; ++i) {
    co_await progress::until([&] { return gpus_[i].finished.is_done(); });
    gpus_[i].busy = {};
  }
}

// ---- Through the host ----

gpu::Pointer Stager::on_host() {
  if (on_host_.get() == nullptr) on_host_ = gpu::Memory::on_host(on_device().device, messages_.bytes());
  return on_host_.pointer();
}

// What the rank sends to itself stays on a GPU that has both of the field's arrays.
bool Stager::crosses_bus(const Part &part, Side side, bool is_own, int device) const {
  const size_t field = messages_.field_of(part);
  const bool stays = is_own && placement_.device_of(field, Side::out) == placement_.device_of(field, Side::in) &&
                     !has_host_operator(*part.field);
  return placement_.device_of(field, side) == device && !stays;
}

progress::Task Stager::pack() {
  std::byte *const packed = on_host().data;
  for (size_t i = 0; i < count_; ++i) {
    const Packer &packer = gpus_[i].packer;
    const gpu::Stream &stream = gpus_[i].start(gpu::stream_to_host(packer.device()));
    packer.pack(stream);
    messages_.for_each_range(
        Side::out, [&](const Part &part, bool is_own) { return crosses_bus(part, Side::out, is_own, packer.device()); },
        [&](size_t offset, size_t bytes) { stream.copy(packed + offset, packer.buffer() + offset, bytes); });
  }
  messages_.for_each_part(Side::out, [&](const Part &part, size_t offset) {
    if (placement_.device_of(messages_.field_of(part), Side::out) == gpu::host)
      pack_part(part, part.field->from, packed + offset);
  });
  co_await finish_gpus();
}

progress::Task Stager::unpack() {
  for (size_t i = 0; i < count_; ++i) co_await fold_on_host(gpus_[i]);
  for (size_t i = 0; i < count_; ++i) {
    const Packer &packer = gpus_[i].packer;
    const gpu::Stream &stream = gpus_[i].start(gpu::stream_to_device(packer.device()));
    messages_.for_each_range(
        Side::in, [&](const Part &part, bool is_own) { return crosses_bus(part, Side::in, is_own, packer.device()); },
        [&](size_t offset, size_t bytes) { stream.copy(packer.buffer() + offset, on_host_.get() + offset, bytes); });
    packer.unpack(stream);
  }
  messages_.for_each_part(Side::in, [&](const Part &part, size_t offset) {
    if (placement_.device_of(messages_.field_of(part), Side::in) == gpu::host)
      unpack_part(part, part.field->to, on_host_.get() + offset, part.field->folds());
  });
  co_await finish_gpus();
}

// For fields on this GPU whose operator is a function on the host: replaces each item that has come by the result for
// its place. The places are rebuilt in an array on the host, of which only their pages are ever touched.
progress::Task Stager::fold_on_host(Gpu &gpu) {
  const Packer &packer = gpu.packer;
  const auto is_such = [&](size_t field) {
    return placement_.device_of(field, Side::in) == packer.device() && has_host_operator(messages_.fields()[field]);
  };
  messages_.for_each_range(
      Side::in, [&](const Part &part, bool /*is_own*/) { return is_such(messages_.field_of(part)); },
      [&](size_t offset, size_t bytes) {
        if (gpu.busy.device == gpu::none) {
          places_ = gpu::Memory::on_host(packer.device(), messages_.bytes());
          packer.pack_places(gpu.start(gpu::stream_to_host(packer.device())));
        }
        gpu.busy.copy(places_.get() + offset, packer.buffer() + offset, bytes);
      });
  if (gpu.busy.device == gpu::none) co_return;
  co_await finish_gpus();

  for (size_t i = 0; i < messages_.fields().size(); ++i) {
    if (!is_such(i)) continue;
    const Field &field = messages_.fields()[i];
    const auto [begin, end] = footprint(field, Side::in).range;
    const gpu::Memory mirror = gpu::Memory::on_host(gpu::none, static_cast<size_t>(end - begin) * field.item_bytes);
    std::byte *const array = layout::displaced(mirror.get(), -begin * static_cast<ptrdiff_t>(field.item_bytes));
    const auto for_each_part = [&](auto visit) {
      messages_.for_each_part(Side::in, [&](const Part &part, size_t offset) {
        if (part.field == &field) visit(part, offset);
      });
    };
    for_each_part([&](const Part &part, size_t offset) { unpack_part(part, array, places_.get() + offset, false); });
    for_each_part([&](const Part &part, size_t offset) { unpack_part(part, array, on_host_.get() + offset, true); });
    for_each_part([&](const Part &part, size_t offset) { pack_part(part, array, on_host_.get() + offset); });
  }
}

// ---- On one GPU ----

progress::Task Stager::upload_sends() {
  upload(0, {on_host_.get(), messages_.end_of_sends()});
  return finish_gpus();
}

progress::Task Stager::download_receives() {
  const size_t offset = messages_.start_of_receives();
  gpus_[0]
      .start(gpu::stream_to_host(on_device().device))
      .copy(on_host_.get() + offset, on_device().data + offset, messages_.bytes() - offset);
  return finish_gpus();
}

progress::Task Stager::pack_on_device() {
  Gpu &gpu = gpus_[0];
  gpu.packer.pack(gpu.start(gpu::stream_to_host(gpu.packer.device())));
  return finish_gpus();
}

void Stager::upload(size_t offset, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  Gpu &gpu = gpus_[0];
  gpu.start(gpu::stream_to_device(gpu.packer.device())).copy(on_device().data + offset, bytes.data(), bytes.size());
}

progress::Task Stager::unpack_on_device() {
  Gpu &gpu = gpus_[0];
  gpu.packer.unpack(gpu.start(gpu::stream_to_device(gpu.packer.device())));
  return finish_gpus();
}

}  // namespace cohort::exchange

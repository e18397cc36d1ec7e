// The runtime's streams, events and graphs.
#include "tests/sim/streams.hpp"

#include <algorithm>
#include <map>
#include <thread>

struct CUgraph_st {
  std::vector<gpusim::WorkPtr> nodes;  // each after its predecessors
};

struct CUgraphExec_st {
  CUgraph_st graph;
  gpusim::WorkPtr last_launch;
};

struct CUevent_st {
  int device;
  gpusim::WorkPtr snapshot;
  std::shared_ptr<gpusim::Capture> capture;
};

namespace gpusim {

struct Capture {
  const Stream *origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  std::unique_ptr<CUgraph_st> graph = std::make_unique<CUgraph_st>();  // null once it has ended
  bool invalidated = false;
};

namespace {

constexpr int greatest_priority = -5;

struct Handles {
  std::map<const void *, std::shared_ptr<Stream>> streams;
  std::map<int, std::shared_ptr<Stream>> legacy_streams;
  std::set<cudaEvent_t> events;
};

Handles &handles() {
  static auto *const only = new Handles;
  return *only;
}

thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

std::shared_ptr<Stream> make_stream(int device, unsigned flags) {
  auto stream = std::make_shared<Stream>();
  stream->device = device;
  stream->flags = flags;
  device_at(device).has_context = true;
  return handles().streams[stream.get()] = stream;
}

bool blocks_on(const Stream &stream, int device) {
  return stream.device == device && (stream.flags & cudaStreamNonBlocking) == 0;
}

void invalidate_if(const std::shared_ptr<Capture> &capture, cudaError_t error) {
  if (capture == nullptr) return;
  capture->invalidated = true;
  throw Failure{error};
}

CUevent_st &event_of(cudaEvent_t handle) {
  if (!handles().events.contains(handle)) violation("an event was used that doesn't exist");
  return *handle;
}

const WorkPtr &snapshot_of(cudaEvent_t handle) {
  const CUevent_st &event = event_of(handle);
  invalidate_if(event.capture, cudaErrorCapturedEvent);
  refuse_during_capture();
  return event.snapshot;
}

WorkPtr snapshot_of(Stream &stream) {
  invalidate_if(stream.capture, cudaErrorStreamCaptureUnsupported);
  refuse_during_capture();
  return stream.last != nullptr && !stream.legacy && !stream.awaits_nccl ? stream.last : mark(stream);
}

// Even work that could finish at once is sometimes not ready.
template <class Snapshot>
cudaError_t query(Snapshot snapshot, const char *name = __builtin_FUNCTION()) {
  bool ready = false;
  const cudaError_t error = runtime_call(
      [&] {
        const WorkPtr work = snapshot();
        ready = work == nullptr || work->done || (!one_in(4) && advance(work));
      },
      name);
  return error == cudaSuccess && !ready ? cudaErrorNotReady : error;
}

cudaStreamCaptureStatus capture_status(const Stream &stream) {
  for (const auto &[handle, other] : handles().streams) {
    require(!stream.legacy || !blocks_on(*other, stream.device) || !other->capture, cudaErrorStreamCaptureImplicit);
  }
  if (stream.capture == nullptr) return cudaStreamCaptureStatusNone;
  return stream.capture->invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

}  // namespace

std::shared_ptr<Stream> stream_on(int device, cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy || handle == cudaStreamPerThread) {
    thread_local std::map<int, std::shared_ptr<Stream>> per_thread;
    std::shared_ptr<Stream> &stream = (handle == cudaStreamPerThread ? per_thread : handles().legacy_streams)[device];
    if (stream == nullptr) stream = make_stream(device, cudaStreamDefault);
    stream->legacy = handle != cudaStreamPerThread;
    return stream;
  }
  const auto found = handles().streams.find(handle);
  if (found == handles().streams.end()) violation("a stream was used that doesn't exist");
  return found->second;
}

void enqueue(Stream &stream, const WorkPtr &work) {
  if (stream.awaits_nccl) violation("a stream was used while an NCCL call on it was still in progress");
  work->device = stream.device;
  if (stream.capture != nullptr) {
    require(!stream.capture->invalidated, cudaErrorStreamCaptureInvalidated);
    work->after.push_back(std::exchange(stream.last_captured, work));
    stream.capture->graph->nodes.push_back(work);
    return;
  }
  for (const auto &[handle, other] : handles().streams) {
    if (stream.legacy == other->legacy || !blocks_on(stream, other->device) || !blocks_on(*other, stream.device))
      continue;
    invalidate_if(other->capture, cudaErrorStreamCaptureImplicit);
    work->after.push_back(other->last);
  }
  work->after.push_back(std::exchange(stream.last, work));
  submit(work);
}

WorkPtr mark(Stream &stream) {
  WorkPtr work = work_of(nullptr);
  enqueue(stream, work);
  return work;
}

void synchronize(Stream &stream) { finish(snapshot_of(stream)); }

void refuse_during_capture() {
  if (thread_mode == cudaStreamCaptureModeRelaxed) return;
  for (const auto &[handle, stream] : handles().streams) {
    const std::shared_ptr<Capture> &capture = stream->capture;
    if (capture == nullptr || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    const bool global = capture->mode == cudaStreamCaptureModeGlobal && thread_mode == cudaStreamCaptureModeGlobal;
    if (global || capture->thread == std::this_thread::get_id()) {
      invalidate_if(capture, cudaErrorStreamCaptureUnsupported);
    }
  }
}

void refuse_during_global_capture() {
  for (const auto &[handle, stream] : handles().streams) {
    if (stream->capture != nullptr && stream->capture->mode == cudaStreamCaptureModeGlobal)
      invalidate_if(stream->capture, cudaErrorStreamCaptureUnsupported);
  }
}

}  // namespace gpusim

using namespace gpusim;

// ---- Streams ----

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
  return runtime_call([&] { *pStream = reinterpret_cast<cudaStream_t>(make_stream(use_context(), flags).get()); });
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream) { return cudaStreamCreateWithFlags(pStream, cudaStreamDefault); }

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
  return runtime_call([&] {
    *leastPriority = 0;
    *greatestPriority = greatest_priority;
  });
}

// A priority changes no order here, and is only counted.
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority) {
  return runtime_call([&] { *pStream = reinterpret_cast<cudaStream_t>(make_stream(use_context(), flags).get()); },
                      priority <= greatest_priority ? "cudaStreamCreateWithPriority(greatest)" : __func__);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call([&] { require(handles().streams.erase(stream) == 1, cudaErrorInvalidResourceHandle); });
}

#if CUDART_VERSION >= 12080
cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int *device) {
  return runtime_call([&] { *device = stream_of(hStream)->device; });
}
#endif

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return query([&] { return snapshot_of(*stream_of(stream)); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call([&] { synchronize(*stream_of(stream)); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData) {
  return runtime_call([&] { enqueue(*stream_of(stream), host_work([=] { fn(userData); })); });
}

// ---- Events ----

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned /*flags*/) {
  return runtime_call([&] { handles().events.insert(*event = new CUevent_st{use_context(), {}, {}}); });
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call([&] {
    const std::unique_ptr<CUevent_st> ended(&event_of(event));
    handles().events.erase(event);
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return runtime_call([&] {
    const std::shared_ptr<Stream> place = stream_of(stream);
    require(event_of(event).device == place->device, cudaErrorInvalidResourceHandle);
    event->snapshot = mark(*place);
    event->capture = place->capture;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return runtime_call([&] {
    const std::shared_ptr<Stream> waiter = stream_of(stream);
    if (event_of(event).snapshot == nullptr) return;
    require(event->capture == nullptr || event->capture->graph != nullptr);
    if (event->capture != waiter->capture) {
      invalidate_if(waiter->capture, event->capture ? cudaErrorStreamCaptureMerge : cudaErrorStreamCaptureIsolation);
      if (waiter->legacy) invalidate_if(event->capture, cudaErrorStreamCaptureImplicit);
      waiter->capture = event->capture;
    }
    const WorkPtr wait = work_of(nullptr);
    wait->after.push_back(event->snapshot);
    enqueue(*waiter, wait);
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return query([&] { return snapshot_of(event); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call([&] { finish(WorkPtr(snapshot_of(event))); });
}

// ---- Graphs ----

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return runtime_call([&] {
    const std::shared_ptr<Stream> origin = stream_of(stream);
    require(!origin->legacy, cudaErrorStreamCaptureUnsupported);
    require(origin->capture == nullptr, cudaErrorIllegalState);
    origin->capture = std::make_shared<Capture>(Capture{origin.get(), mode});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
  return runtime_call([&] {
    const std::shared_ptr<Stream> origin = stream_of(stream);
    const std::shared_ptr<Capture> capture = origin->capture;
    require(capture != nullptr, cudaErrorIllegalState);
    require(capture->origin == origin.get(), cudaErrorStreamCaptureUnmatched);
    if (origin->awaits_nccl) violation("a capture ended while an NCCL call in it was still in progress");
    const std::set<const Work *> joined = ancestry(origin->last_captured);
    for (const auto &[handle, member] : handles().streams) {
      if (member->capture != capture) continue;
      member->capture = nullptr;
      member->last_captured = nullptr;
    }
    const std::unique_ptr<CUgraph_st> graph = std::move(capture->graph);
    // Events may go on naming these nodes, and must not keep alive what they hold.
    CUgraph_st ended;
    std::map<const Work *, WorkPtr> copies{{nullptr, nullptr}};
    bool whole = true;
    for (const WorkPtr &node : graph->nodes) {
      whole = whole && (!node->step || joined.contains(node.get()));
      ended.nodes.push_back(copies[node.get()] = std::make_shared<Work>(std::exchange(*node, {})));
      for (WorkPtr &earlier : ended.nodes.back()->after) earlier = copies.at(earlier.get());
    }
    *pGraph = nullptr;
    require(!capture->invalidated, cudaErrorStreamCaptureInvalidated);
    require(whole, cudaErrorStreamCaptureUnjoined);
    *pGraph = new CUgraph_st(std::move(ended));
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *pCaptureStatus) {
  return runtime_call([&] { *pCaptureStatus = capture_status(*stream_of(stream)); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
  return runtime_call([&] { std::swap(*mode, thread_mode); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph, unsigned long long /*flags*/) {
  return runtime_call([&] { *pGraphExec = new CUgraphExec_st{*graph, nullptr}; });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return runtime_call([&] {
    const std::shared_ptr<Stream> place = stream_of(stream);
    invalidate_if(place->capture, cudaErrorStreamCaptureUnsupported);
    const WorkPtr begin = work_of(nullptr);
    begin->after.push_back(graphExec->last_launch);
    enqueue(*place, begin);
    const WorkPtr end = work_of(nullptr);
    std::map<const Work *, WorkPtr> copies{{nullptr, begin}};
    for (const WorkPtr &node : graphExec->graph.nodes) {
      const WorkPtr copy = copies[node.get()] = std::make_shared<Work>(*node);
      for (WorkPtr &earlier : copy->after) earlier = copies.at(earlier.get());
      submit(copy);
      end->after.push_back(copy);
    }
    enqueue(*place, graphExec->last_launch = end);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call([&] { delete graph; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return runtime_call([&] { delete graphExec; });
}

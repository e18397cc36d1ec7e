// Goes in front of a plain MPI and makes it CUDA-aware, within the limits of Open MPI's support. Like the real ones it
// knows nothing of streams. Calls that aren't wrapped here fault on device memory, as in a plain MPI.
#include <dlfcn.h>
#include <mpi.h>

#include <map>

#include "tests/sim/memory.hpp"
#include "tests/sim/work.hpp"

#define NEXT(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

using namespace gpusim;

namespace {

// The GPU of each unfinished transfer on device memory.
std::map<MPI_Request, int> &transfers() {
  static auto *const only = new std::map<MPI_Request, int>;
  return *only;
}

struct Buffer {
  void *address;  // where the plain MPI can reach it
  int device;
};

Buffer admit(const void *address, int count, MPI_Datatype type) {
  const auto held = enter();
  if (count == 0 || !is_on_device(address) || fault_is("mpi-cuda-off"))
    return {const_cast<void *>(address), no_context};
  reach(address, 1);
  const int device = allocation_at(address)->device;
  if (device != bound_device()) violation("MPI was given memory of GPU ", device, ", which is not the current one");
  if (!unfinished([&](const Work &work) { return work.device == device && !work.communicators.empty(); }).empty()) {
    violation("MPI was given device memory while NCCL has work on that GPU, which can deadlock");
  }
  MPI_Count size = 0;
  PMPI_Type_size_x(type, &size);
  return {reach(address, static_cast<size_t>(size * count)), device};
}

int track(int result, const Buffer &buffer, const MPI_Request *request) {
  const auto held = enter();
  if (result != MPI_SUCCESS || buffer.device == no_context) return result;
  // Transfers that end at once may all have the same handle.
  if (transfers().emplace(*request, buffer.device).second) ++device_at(buffer.device).mpi_transfers;
  return result;
}

template <class Call>
int completing(MPI_Request *requests, int count, Call call) {
  const std::vector<MPI_Request> before(requests, requests + count);
  const int result = call();
  const auto held = enter();
  for (int i = 0; i < count; ++i) {
    if (requests[i] != MPI_REQUEST_NULL) continue;
    if (const auto ended = transfers().extract(before[i])) --device_at(ended.mapped()).mpi_transfers;
  }
  return result;
}

void reject(const char *call, const void *send, const void *recv) {
  const auto held = enter();
  if (is_on_device(send) || is_on_device(recv)) violation(call, " can't take device memory in a CUDA-aware MPI");
}

}  // namespace

extern "C" {

int MPIX_Query_cuda_support() { return 1; }

#ifdef MPIX_GPU_SUPPORT_CUDA
int MPIX_GPU_query_support(int gpu_type, int *is_supported) {
  *is_supported = static_cast<int>(gpu_type == MPIX_GPU_SUPPORT_CUDA && !fault_is("mpi-cuda-off"));
  return MPI_SUCCESS;
}
#else
// As in Open MPI 4, only the tool interface tells that CUDA is switched off. That switch is its one variable here.
int PMPI_T_init_thread(int required, int *provided) {
  PMPI_Query_thread(provided);
  if (required != *provided) violation("starting MPI's tool interface has changed MPI's thread level");
  return MPI_SUCCESS;
}

int PMPI_T_cvar_get_index(const char *name, int *cvar_index) {
  *cvar_index = 0;
  return std::string_view(name) == "opal_cuda_support" ? MPI_SUCCESS : MPI_T_ERR_INVALID_NAME;
}

int PMPI_T_cvar_handle_alloc(int /*cvar_index*/, void * /*obj_handle*/, MPI_T_cvar_handle * /*handle*/, int *count) {
  *count = 1;
  return MPI_SUCCESS;
}

int PMPI_T_cvar_read(MPI_T_cvar_handle /*handle*/, void *buf) {
  *static_cast<bool *>(buf) = !fault_is("mpi-cuda-off");
  return MPI_SUCCESS;
}

int PMPI_T_cvar_handle_free(MPI_T_cvar_handle * /*handle*/) { return MPI_SUCCESS; }
int PMPI_T_finalize() { return MPI_SUCCESS; }
#endif

int PMPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request) {
  static const auto next = NEXT(PMPI_Isend);
  const Buffer buffer = admit(buf, count, datatype);
  return track(next(buffer.address, count, datatype, dest, tag, comm, request), buffer, request);
}

int PMPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request *request) {
  static const auto next = NEXT(PMPI_Irecv);
  const Buffer buffer = admit(buf, count, datatype);
  return track(next(buffer.address, count, datatype, source, tag, comm, request), buffer, request);
}

int PMPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
  static const auto next = NEXT(PMPI_Test);
  return completing(request, 1, [&] { return next(request, flag, status); });
}

int PMPI_Wait(MPI_Request *request, MPI_Status *status) {
  static const auto next = NEXT(PMPI_Wait);
  return completing(request, 1, [&] { return next(request, status); });
}

int PMPI_Request_free(MPI_Request *request) {
  static const auto next = NEXT(PMPI_Request_free);
  return completing(request, 1, [&] { return next(request); });
}

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  static const auto next = NEXT(PMPI_Allreduce);
  return next(admit(sendbuf, count, datatype).address, admit(recvbuf, count, datatype).address, count, datatype, op,
              comm);
}

int PMPI_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm, MPI_Request *request) {
  reject("MPI_Ibcast", buffer, buffer);
  return NEXT(PMPI_Ibcast)(buffer, count, datatype, root, comm, request);
}

int PMPI_Iallgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                    MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request) {
  reject("MPI_Iallgather", sendbuf, recvbuf);
  return NEXT(PMPI_Iallgather)(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request);
}

int PMPI_Ialltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                   MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request) {
  reject("MPI_Ialltoall", sendbuf, recvbuf);
  return NEXT(PMPI_Ialltoall)(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request);
}

int PMPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                    MPI_Request *request) {
  reject("MPI_Iallreduce", sendbuf, recvbuf);
  return NEXT(PMPI_Iallreduce)(sendbuf, recvbuf, count, datatype, op, comm, request);
}

int PMPI_Ireduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, int root,
                 MPI_Comm comm, MPI_Request *request) {
  reject("MPI_Ireduce", sendbuf, recvbuf);
  return NEXT(PMPI_Ireduce)(sendbuf, recvbuf, count, datatype, op, root, comm, request);
}

}  // extern "C"

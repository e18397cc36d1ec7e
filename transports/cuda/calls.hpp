// The module's dealings with CUDA. It calls these and no others:
//
//   libcudart     cudaGetDeviceCount, cudaRuntimeGetVersion, cudaGetLastError, cudaGetErrorString,
//                 cudaDeviceGetPCIBusId, cudaSetDevice,
//                 cudaMalloc, cudaFree, cudaHostAlloc (portable), cudaFreeHost,
//                 cudaDeviceGetStreamPriorityRange, cudaStreamCreateWithPriority (non-blocking), cudaStreamDestroy,
//                 cudaStreamSynchronize, cudaStreamIsCapturing, cudaStreamWaitEvent,
//                 cudaThreadExchangeStreamCaptureMode,
//                 cudaEventCreateWithFlags (no timing), cudaEventDestroy, cudaEventRecord, cudaEventQuery,
//                 cudaMemcpyAsync and cudaMemcpy2DAsync (cudaMemcpyDefault, also between devices),
//                 cudaFuncGetAttributes and cudaLaunchKernel (see kernels.hpp, packing.hpp and exact.hpp)
//   libcuda.so.1  those in Driver, found with dlopen and dlsym
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace cohort::cuda {

// Throws, and clears the runtime's last error, which the program would otherwise take for its own.
void check(cudaError_t code, const char *call);

// Any call of the runtime may make a context on the current device. These calls of the driver never do.
struct Driver {
  decltype(&cuCtxGetCurrent) get_context = nullptr;
  decltype(&cuCtxSetCurrent) set_context = nullptr;
  CUresult (*context_device)(CUdevice *) = nullptr;  // cuCtxGetDevice
  decltype(&cuDeviceGetName) device_name = nullptr;
  decltype(&cuPointerGetAttributes) pointer_attributes = nullptr;

  static Driver load();
};

}  // namespace cohort::cuda

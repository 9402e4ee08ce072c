/* The GPU's memory, for the rows that keep their levels there. */
#ifndef FS_BENCH_DEVICE_H
#define FS_BENCH_DEVICE_H

#include "common.h"
#include <cuda_runtime_api.h>

static inline int fs_bench_cuda_code(cudaError_t error, const char *call) {
  if (error == cudaSuccess) return 0;
  return fs_fail(FERMISOLVE_ERROR_DEVICE, "GPU error in %.60s: %s", call, cudaGetErrorString(error));
}

/* A CUDA call's result as a fermisolve_code, and returning from the caller if that is an error. */
#define FS_CUDA_CODE(call) fs_bench_cuda_code(call, #call)
#define FS_CUDA(call) FS_TRY(FS_CUDA_CODE(call))

static inline int fs_device_allocate(void *pointer, int64_t bytes) {
  return FS_CUDA_CODE(cudaMalloc((void **)pointer, (size_t)bytes));
}

/* Copies in any direction, after the work on the calling thread's own stream, and waits. */
static inline int fs_device_copy(void *to, const void *from, int64_t bytes) {
  FS_CUDA(cudaMemcpyAsync(to, from, (size_t)bytes, cudaMemcpyDefault, cudaStreamPerThread));
  return FS_CUDA_CODE(cudaStreamSynchronize(cudaStreamPerThread));
}

#endif

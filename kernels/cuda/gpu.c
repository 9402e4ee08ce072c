#include "common.h"
#include "cuda/check.h"
#include "engine/engine.h"
#include "engine/trace.h"
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

void fs_trace_begin(const char *stage) {
  nvtxRangePushA(stage);
}
void fs_trace_end(void) {
  nvtxRangePop();
}

int fs_cuda_check(cudaError_t error, const char *call) {
  if (error == cudaSuccess) return 0;
  return fs_fail(error == cudaErrorMemoryAllocation ? FERMISOLVE_ERROR_MEMORY : FERMISOLVE_ERROR_DEVICE,
                 "GPU error in %.*s: %s", (int)strcspn(call, "("), call, cudaGetErrorString(error));
}

int fermisolve_gpu_count(void) {
  int count = 0;
  cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaErrorInsufficientDriver)
    fs_set_error("no NVIDIA driver for CUDA %d was found", CUDART_VERSION / 1000);
  else if (error || !count)
    fs_set_error("%s", cudaGetErrorString(error ? error : cudaErrorNoDevice));
  return error ? 0 : count;
}

/* The runtime has no calls for these. They stay NULL without a driver. */
static int (*get_context)(void **);
static int (*set_context)(void *);

static void find_context_calls(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!driver) return;
  *(void **)&get_context = dlsym(driver, "cuCtxGetCurrent");
  *(void **)&set_context = dlsym(driver, "cuCtxSetCurrent");
}

void *fs_gpu_current_context(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  void *context = NULL;
  pthread_once(&once, find_context_calls);
  return get_context && get_context(&context) == 0 ? context : NULL;
}

void fs_gpu_restore_context(void *context) {
  if (fs_gpu_current_context() != context) set_context(context);
}

int fs_gpu_select(int device) {
  int current = -1;
  if (fs_gpu_current_context()) FS_CUDA(cudaGetDevice(&current));
  return current == device ? 0 : FS_CUDA_CODE(cudaSetDevice(device));
}

int fs_gpu_allocate(void **memory, int64_t bytes) {
  cudaError_t error = cudaMalloc(memory, (size_t)bytes);
  if (error == cudaErrorMemoryAllocation)
    return fs_fail(FERMISOLVE_ERROR_MEMORY, "too little device memory for %.1f MiB more",
                   (double)bytes / FS_MIB);
  return fs_cuda_check(error, "cudaMalloc");
}

int fs_gpu_allocate_pinned(void **memory, int64_t bytes) {
  return FS_CUDA_CODE(cudaHostAlloc(memory, (size_t)bytes, cudaHostAllocMapped));
}

void fs_gpu_free(void *memory) {
  cudaFree(memory);
}

void fs_gpu_free_pinned(void *memory) {
  cudaFreeHost(memory);
}

void *fs_gpu_own_stream(void) {
  return cudaStreamPerThread;
}

int fs_gpu_copy(void *to, const void *from, int64_t bytes, void *stream) {
  FS_CUDA(cudaMemcpyAsync(to, from, (size_t)bytes, cudaMemcpyDefault, stream));
  return FS_CUDA_CODE(cudaStreamSynchronize(stream));
}

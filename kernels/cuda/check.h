/* CUDA's errors as ours. */
#ifndef FS_CHECK_H
#define FS_CHECK_H

#include "common.h"
#include "cuda/gpu.h"
#include "cuda/launch.h"

int fs_cuda_check(cudaError_t error, const char *call);
#define FS_CUDA_CODE(call) fs_cuda_check(call, #call)
#define FS_CUDA(call) FS_TRY(FS_CUDA_CODE(call))

#endif

/* What the kernels of band models share. */
#pragma once

#include "cuda/launch.h"

FS_INLINE int64_t fs_thread_index() {
  return int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

struct fs_stage_point {
  const double *of_line;
  int position;
  fs_target_point point;
};

/* A stage has under 2^31 points. */
FS_INLINE fs_stage_point fs_point_of_stage(const fs_point_stage &stage, int64_t index) {
  const unsigned divisions = stage.axis.divisions;
  fs_listed_point own = {.line = int32_t(unsigned(index) / divisions),
                         .point = {.position = uint16_t(unsigned(index) % divisions), .images = 1}};
  if (stage.listed) own = stage.listed[index];
  return {.of_line = stage.of_lines + own.line * stage.axis.variants * stage.axis.source_size,
          .position = own.point.position,
          .point = {.number = stage.first_number + index, .images = own.point.images}};
}

/* Launches at least one thread for each task. */
inline cudaError_t fs_launch_tasks(const void *kernel, int64_t tasks, int threads, void **arguments,
                                   cudaStream_t stream) {
  return cudaLaunchKernel(kernel, unsigned(fs_divide_up(tasks, threads)), threads, arguments, 0, stream);
}

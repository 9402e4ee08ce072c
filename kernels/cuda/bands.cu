/* A band model's levels on a GPU: a kernel for each axis, with a thread for each row of each partial sum. */
#include "bands/sums.h"
#include "cuda/launch.h"

namespace {
constexpr int threads = 256;

__device__ __forceinline__ int64_t thread_index() {
  return int64_t(blockIdx.x) * threads + threadIdx.x;
}

/* The partial sums that a node starts from. */
__device__ __forceinline__ const double *sums_of_parent(const fs_tree_stage &stage, fs_tree_node node) {
  return stage.of_parents + (node.parent - stage.first_parent) * stage.parent_stride;
}

__global__ void sum_groups(const __grid_constant__ fs_tree_stage stage) {
  const fs_axis_sum &axis = stage.axis;
  const int64_t sum = thread_index() / axis.rows;
  const int64_t own = sum / axis.groups;
  if (own >= stage.range.count) return;
  const fs_tree_node node = stage.nodes[stage.range.first + own];
  fs_sum_group(&axis, node.position, int(sum % axis.groups), int(thread_index() % axis.rows),
               sums_of_parent(stage, node), stage.sums + own * axis.groups * 2 * axis.rows);
}

__global__ void sum_points(const __grid_constant__ fs_tree_stage stage,
                           const __grid_constant__ fs_levels_target target, const double *shares) {
  const int64_t own = thread_index() / stage.axis.rows;
  if (own >= stage.range.count) return;
  const int64_t point = stage.range.first + own;
  const fs_tree_node node = stage.nodes[point];
  fs_sum_point(&stage.axis, node.position, int(thread_index() % stage.axis.rows), sums_of_parent(stage, node),
               &target, point, shares[point]);
}

__global__ void sort_bands(const __grid_constant__ fs_levels_target target) {
  if (thread_index() < target.spins * target.points)
    fs_sort_bands(target.levels + thread_index() * target.bands, target.bands);
}

cudaError_t launch(const void *kernel, int64_t tasks, void **arguments, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, unsigned(fs_divide_up(tasks, threads)), threads, arguments, 0, stream);
}
} // namespace

cudaError_t fs_launch_sum_groups(const fs_tree_stage *stage, cudaStream_t stream) {
  void *arguments[] = {(void *)stage};
  const int64_t tasks = stage->range.count * stage->axis.groups * stage->axis.rows;
  return launch((const void *)sum_groups, tasks, arguments, stream);
}

cudaError_t fs_launch_sum_points(const fs_tree_stage *stage, const fs_levels_target *target,
                                 const double *shares, cudaStream_t stream) {
  void *arguments[] = {(void *)stage, (void *)target, (void *)&shares};
  return launch((const void *)sum_points, stage->range.count * stage->axis.rows, arguments, stream);
}

cudaError_t fs_launch_sort_bands(const fs_levels_target *target, cudaStream_t stream) {
  void *arguments[] = {(void *)target};
  return launch((const void *)sort_bands, target->spins * target->points, arguments, stream);
}

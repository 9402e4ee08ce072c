/* A band model's partial sums and a fit's levels on a GPU, with a thread for each row of each sum. */
#include "cuda/points.cuh"

namespace {
constexpr int threads = 256;

__global__ void sum_groups(const __grid_constant__ fs_sum_stage stage) {
  const fs_axis_sum &axis = stage.axis;
  const int64_t sum = fs_thread_index() / axis.rows;
  const int64_t own = sum / (axis.groups * axis.variants);
  if (own >= stage.count) return;
  const int position = stage.lines ? stage.lines[own] % axis.divisions : int(stage.first_plane + own);
  const int64_t parent = stage.lines ? stage.lines[own] / axis.divisions - stage.first_plane : 0;
  fs_sum_group(&axis, position, int(sum / axis.groups % axis.variants), int(sum % axis.groups),
               int(fs_thread_index() % axis.rows),
               stage.of_parents + parent * axis.variants * axis.source_size,
               stage.sums + own * fs_sums_size(&axis));
}

__global__ void put_fitted_levels(const __grid_constant__ fs_point_stage stage,
                                  const __grid_constant__ fs_levels_target target) {
  const int64_t index = fs_thread_index() / stage.axis.rows;
  if (index >= stage.count) return;
  const fs_stage_point own = fs_point_of_stage(stage, index);
  fs_put_fitted_levels(&stage.axis, own.position, int(fs_thread_index() % stage.axis.rows), own.of_line,
                       &target, own.point);
}

__global__ void sort_bands(const __grid_constant__ fs_levels_target target) {
  if (fs_thread_index() < target.spins * target.points)
    fs_sort_bands(target.levels + fs_thread_index() * target.bands, target.bands);
}
} // namespace

cudaError_t fs_launch_sum_groups(const fs_sum_stage *stage, cudaStream_t stream) {
  void *arguments[] = {(void *)stage};
  const int64_t tasks = stage->count * fs_sums_size(&stage->axis) / 2;
  return fs_launch_tasks((const void *)sum_groups, tasks, threads, arguments, stream);
}

cudaError_t fs_launch_fitted_points(const fs_point_stage *stage, const fs_levels_target *target,
                                    cudaStream_t stream) {
  void *arguments[] = {(void *)stage, (void *)target};
  const int64_t tasks = stage->count * stage->axis.rows;
  return fs_launch_tasks((const void *)put_fitted_levels, tasks, threads, arguments, stream);
}

cudaError_t fs_launch_sort_bands(const fs_levels_target *target, cudaStream_t stream) {
  void *arguments[] = {(void *)target};
  return fs_launch_tasks((const void *)sort_bands, target->spins * target->points, threads, arguments,
                         stream);
}

/* Defects: a warp for each run of a system's points, and a thread for each point. */
#include "cuda/launch.h"
#include "defects/solve.h"

namespace {
__global__ void __launch_bounds__(FS_WARP)
    solve_defects(const __grid_constant__ fs_batch batch, const __grid_constant__ fs_launch launch,
                  const __grid_constant__ fs_mesh mesh) {
  const int rows = mesh.kpoints ? int(batch.length / mesh.kpoints) : 0;
  double *memory = launch.windows + blockIdx.x * fs_defect_team_doubles(&batch, rows);
  fs_host host;
  host.levels.spectrum = {.team = fs_team_of_lanes(FS_WARP), .method = &batch.method};
  host.levels.mesh = rows ? &mesh : nullptr;
  host.levels.rows = (fs_band *)memory;
  host.levels.bands = rows ? rows / mesh.spins : 0;
  double *member_numbers = (double *)(host.levels.rows + rows);

  for (int64_t task = blockIdx.x; task < int64_t(launch.systems) * launch.runs; task += gridDim.x) {
    const int64_t place = task / launch.runs;
    const int64_t system = launch.first_system + place;
    const fs_range points = fs_points_of_run(&batch, &launch, system, int(task % launch.runs));
    if (points.count <= 0) continue;
    for (int c = 0; c < FS_RESULTS; c++)
      host.neutral.of[c] = launch.sums[int64_t(c) * launch.systems + place];
    fs_meet_host(&batch, system, &host);
    for (int64_t done = 0; done < points.count; done += FS_WARP) {
      const bool own = done + threadIdx.x < points.count;
      const int64_t point = own ? points.first + done + threadIdx.x : points.first;
      fs_solve_defect_point(&host, &batch, system, uint32_t(point), own, member_numbers);
      __syncwarp();
    }
  }
}
} // namespace

cudaError_t fs_launch_defects(const fs_batch *batch, const fs_launch *launch, const fs_mesh *mesh,
                              cudaStream_t stream) {
  void *arguments[] = {(void *)batch, (void *)launch, (void *)mesh};
  return cudaLaunchKernel((const void *)solve_defects, launch->teams, FS_WARP, arguments, 0, stream);
}

/* The tetrahedron methods: a block for each run of a system's points. All its threads run the solver in step,
 * and every pass walks the mesh. */
#include "cuda/launch.h"
#include "tetrahedra/solve.h"

FS_STEP void fs_run_tails(fs_spectrum *spectrum, int, const fs_tails_pass *pass, double *sums) {
  fs_walk_for_tails((fs_node_spectrum *)spectrum, pass, sums);
}

FS_STEP void fs_run_observe(fs_spectrum *spectrum, int, const fs_observe_pass *pass, double *sums) {
  fs_walk_to_observe((fs_node_spectrum *)spectrum, pass, sums);
}

namespace {
__global__ void __launch_bounds__(FS_MESH_THREADS, 2)
    solve_on_mesh(const __grid_constant__ fs_batch batch, const __grid_constant__ fs_launch launch,
                  const __grid_constant__ fs_mesh mesh) {
  const int rows = int(batch.length / mesh.kpoints);
  fs_node_spectrum nodes = {};
  fs_spectrum &spectrum = nodes.on_mesh.spectrum;
  spectrum.team = fs_team_of_block(FS_MESH_THREADS);
  spectrum.method = &batch.method;
  nodes.on_mesh.mesh = &mesh;
  nodes.on_mesh.rows = (fs_band *)launch.windows + int64_t(blockIdx.x) * rows;
  nodes.on_mesh.bands = rows / mesh.spins;

  for (int64_t task = blockIdx.x; task < int64_t(launch.systems) * launch.runs; task += gridDim.x) {
    const int64_t system = launch.first_system + task / launch.runs;
    const fs_range points = fs_points_of_run(&batch, &launch, system, int(task % launch.runs));
    fs_mesh_state state = {};
    spectrum.system = fs_batch_system(&batch, system);
    for (int64_t point = points.first; point < points.first + points.count; point++)
      fs_solve_mesh_point(&nodes, &batch, system, uint32_t(point), &state, nullptr);
    __syncthreads();
  }
}
} // namespace

cudaError_t fs_launch_mesh(const fs_batch *batch, const fs_launch *launch, const fs_mesh *mesh,
                           cudaStream_t stream) {
  void *arguments[] = {(void *)batch, (void *)launch, (void *)mesh};
  return cudaLaunchKernel((const void *)solve_on_mesh, launch->teams, FS_MESH_THREADS, arguments, 0, stream);
}

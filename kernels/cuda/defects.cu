/* Defects: a warp for each run of a system's points, and a thread for each point. */
#include "cuda/launch.h"
#include "defects/carriers.h"
#include "tetrahedra/part.h"

namespace {
constexpr unsigned WARP = 0xffffffffU;

struct defect_team {
  fs_mesh_part part;
  int passes;
  fs_host_sum kind;
  const fs_side *side;
  double *sums;
};
} // namespace

FS_INLINE void fs_team_join(const defect_team *, double *sums, int count, int minima) {
  __syncwarp();
  for (int k = 0; k < count; k++)
    for (int distance = 16; distance; distance /= 2) {
      const double other = __shfl_xor_sync(WARP, sums[k], distance);
      sums[k] = k < minima ? fmin(sums[k], other) : sums[k] + other;
    }
}
FS_INLINE void fs_team_add(const defect_team *, int64_t *, int64_t) {}
FS_INLINE bool fs_team_keep(const defect_team *, const double *, double) {
  return false;
}
static __device__ __noinline__ void fs_team_take_node(defect_team *team, double level, double weight) {
  fs_add_host_level(team->kind, team->side, level, weight, team->sums);
}
FS_INLINE bool fs_team_any(const defect_team *, bool truth) {
  return __any_sync(WARP, truth);
}
static __device__ __noinline__ void fs_team_serve(defect_team *team, fs_host_sum kind, bool wanted,
                                                  const fs_side *side, double *sums);
#include "defects/solve.h"

/* Threads that ask the same get one answer. */
static __device__ __noinline__ void fs_team_serve(defect_team *team, fs_host_sum kind, bool wanted,
                                                  const fs_side *side, double *sums) {
  for (unsigned left = __ballot_sync(WARP, wanted); left; left = __ballot_sync(WARP, wanted)) {
    fs_side asked = *side;
    double answer[FS_SERIES_SUMS];
    asked.beta = __shfl_sync(WARP, side->beta, __ffs(int(left)) - 1);
    asked.eta = __shfl_sync(WARP, side->eta, __ffs(int(left)) - 1);
    fs_sum_host(team, kind, &asked, answer);
    if (!wanted || fs_bits(asked.beta) != fs_bits(side->beta) || fs_bits(asked.eta) != fs_bits(side->eta))
      continue;
    for (int k = 0; k < fs_host_sums(kind); k++) sums[k] = answer[k];
    wanted = false;
  }
}

namespace {
__global__ void __launch_bounds__(32)
    solve_defects(const __grid_constant__ fs_batch batch, const __grid_constant__ fs_launch launch,
                  const __grid_constant__ fs_mesh mesh) {
  const int rows = mesh.kpoints ? int(batch.length / mesh.kpoints) : 0, lane = int(threadIdx.x);
  double *memory = launch.windows + blockIdx.x * fs_defect_team_doubles(&batch, rows);
  defect_team team = {
      {{}, rows ? &mesh : nullptr, (fs_band *)memory, rows ? rows / mesh.spins : 0, lane, 32}};
  for (int64_t task = blockIdx.x; task < int64_t(launch.systems) * launch.runs; task += gridDim.x) {
    const int64_t system = launch.first_system + task / launch.runs;
    const fs_range points = fs_points_of_run(&batch, &launch, system, int(task % launch.runs));
    if (points.count <= 0) continue;
    fs_host host;
    for (int c = 0; c < FS_RESULTS; c++)
      host.neutral.of[c] = launch.sums[int64_t(c) * launch.systems + task / launch.runs];
    fs_meet_host(&team, &batch, system, &host);
    for (int64_t done = 0; done < points.count; done += 32) {
      const bool own = done + lane < points.count;
      fs_solve_defect_point(&team, &batch, system, uint32_t(points.first + (own ? done + lane : 0)), own,
                            &host, memory + 3 * rows + lane, 32);
      __syncwarp();
    }
  }
}
} // namespace

cudaError_t fs_launch_defects(const fs_batch *batch, const fs_launch *launch, const fs_mesh *mesh,
                              cudaStream_t stream) {
  void *arguments[] = {(void *)batch, (void *)launch, (void *)mesh};
  return cudaLaunchKernel((const void *)solve_defects, launch->teams, 32, arguments, 0, stream);
}

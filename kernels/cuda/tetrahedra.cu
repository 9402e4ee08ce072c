/* The tetrahedron methods: a block for each run of a system's points. All its threads run the solver in step.
 * They keep no tetrahedra, since generating one costs less than reading it back. */
#include "cuda/launch.h"
#include "tetrahedra/part.h"

namespace {
struct mesh_team {
  fs_mesh_part part;
  int passes;
};

static __device__ __noinline__ void join(double *sums, int count, int minima) {
  __shared__ double of_warp[FS_MESH_THREADS / 32][FS_MESH_SUMS];
  __syncthreads();
  for (int k = 0; k < count; k++) {
    double own = sums[k];
    for (int distance = 16; distance; distance /= 2) {
      const double other = __shfl_xor_sync(0xffffffffU, own, distance);
      own = k < minima ? fmin(own, other) : own + other;
    }
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32][k] = own;
  }
  __syncthreads();
  for (int k = 0; k < count; k++) {
    sums[k] = of_warp[0][k];
    for (int warp = 1; warp < FS_MESH_THREADS / 32; warp++)
      sums[k] = k < minima ? fmin(sums[k], of_warp[warp][k]) : sums[k] + of_warp[warp][k];
  }
}
} // namespace

FS_INLINE void fs_team_join(const mesh_team *, double *sums, int count, int minima) {
  join(sums, count, minima);
}
FS_INLINE void fs_team_add(const mesh_team *, int64_t *address, int64_t amount) {
  atomicAdd((unsigned long long *)address, (unsigned long long)amount);
}
FS_INLINE bool fs_team_keep(const mesh_team *, const double *, double) {
  return false;
}
FS_INLINE void fs_team_take_node(const mesh_team *, double, double) {}
#include "tetrahedra/passes.h"

/* Calls, so that each pass is compiled once. */
template <fs_pass pass>
static __device__ __noinline__ void run_pass(mesh_team *team, const fs_method *method,
                                             const fs_request *asked, double *totals) {
  constexpr int count = pass == FS_PASS_COUNT ? int(FS_MESH_SUMS) : fs_pass_sums(pass),
                minima = pass == FS_PASS_COUNT ? FS_MESH_MINIMA : 0;
  const fs_request request = *asked;
  mesh_team own = *team;
  double sums[FS_MESH_SUMS];
  FS_UNROLL
  for (int k = 0; k < count; k++) sums[k] = k < minima ? FS_INFINITY : 0.0;
  fs_pass_over_mesh(&own, pass, method, &request,
                    pass == FS_PASS_COUNT ? fs_interval{request.low, request.high} : own.part.rule.window,
                    sums);
  team->passes++;
  FS_UNROLL
  for (int k = 0; k < count; k++) totals[k] = sums[k];
  join(totals, count, minima);
}

FS_INLINE void fs_team_count(mesh_team *team, fs_request *request, double *sums) {
  if (request->source == FS_KEPT_LEVELS) request->low = request->high = request->pivot;
  run_pass<FS_PASS_COUNT>(team, nullptr, request, sums);
}
FS_INLINE void fs_team_forget(const mesh_team *) {}
FS_INLINE bool fs_team_shortens(const mesh_team *) {
  return false;
}
FS_INLINE bool fs_team_shorten(const mesh_team *, const fs_method *, const void *, bool) {
  return false;
}
FS_INLINE bool fs_team_writes(const mesh_team *) {
  return threadIdx.x == 0;
}
#define FS_RUN_PASS(team, method, pass, family, request, sums) run_pass<pass>(team, method, request, sums)
#include "tetrahedra/solve.h"

namespace {
__global__ void __launch_bounds__(FS_MESH_THREADS, 2)
    solve_on_mesh(const __grid_constant__ fs_batch batch, const __grid_constant__ fs_launch launch,
                  const __grid_constant__ fs_mesh mesh) {
  const int bands = int(batch.length / mesh.spins / mesh.kpoints);
  mesh_team team = {{{},
                     &mesh,
                     (fs_band *)launch.windows + int64_t(blockIdx.x) * mesh.spins * bands,
                     bands,
                     int(threadIdx.x),
                     FS_MESH_THREADS}};
  for (int64_t task = blockIdx.x; task < int64_t(launch.systems) * launch.runs; task += gridDim.x) {
    const int64_t system = launch.first_system + task / launch.runs;
    const fs_range points = fs_points_of_run(&batch, &launch, system, int(task % launch.runs));
    fs_mesh_selection selection = {};
    team.part.system = fs_batch_system(&batch, system);
    for (int64_t point = points.first; point < points.first + points.count; point++)
      fs_solve_mesh_point(&team, &batch, system, uint32_t(point), &selection);
    __syncthreads();
  }
}
} // namespace

cudaError_t fs_launch_mesh(const fs_batch *batch, const fs_launch *launch, const fs_mesh *mesh,
                           cudaStream_t stream) {
  void *arguments[] = {(void *)batch, (void *)launch, (void *)mesh};
  return cudaLaunchKernel((const void *)solve_on_mesh, launch->teams, FS_MESH_THREADS, arguments, 0, stream);
}

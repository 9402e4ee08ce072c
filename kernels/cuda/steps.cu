/* The kernels before and after the solver's: moving the levels of a corrected gap, and summing observables
 * and transport.
 */
#include "cuda/launch.h"
#include "numerics/team.h"
#include "observe/sums.h"
#include "transport/sums.h"

namespace {
constexpr int threads = 256;

constexpr unsigned most_blocks = 65535;

/* The blocks along x take the systems, and those along y share one system's levels. */
__global__ void move_levels(const __grid_constant__ fs_batch batch, const fs_correction correction) {
  for (int64_t system = blockIdx.x; system < fs_systems_of(&batch).count; system += gridDim.x)
    if (fs_levels_of(&batch, system).count <= batch.length)
      fs_move_levels(&batch, &correction, system, int64_t(blockIdx.y) * threads + threadIdx.x,
                     int64_t(gridDim.y) * threads);
}

/* A block for each item along x, and for each observable along y. */
__global__ void __launch_bounds__(threads) observe(const __grid_constant__ fs_batch batch) {
  const fs_team team = fs_team_of_block(threads);
  const int observable = int(blockIdx.y);
  if (!batch.outputs.shaped[FS_OBSERVED + observable].data) return;
  for (int64_t row = blockIdx.x; row < batch.items; row += gridDim.x) {
    const fs_solved_item solved = fs_solved_item_at(&batch, row);
    const int64_t end = isnan(solved.mu) ? 0 : solved.system.length;
    for (int entry = 0; entry < fs_observable_width(&batch, observable); entry += FS_ENTRIES_AT_ONCE) {
      double sums[FS_ENTRIES_AT_ONCE] = {};
      fs_add_observed_levels(&batch, &solved, observable, entry, threadIdx.x, end, threads, sums);
      fs_team_join(&team, sums, FS_ENTRIES_AT_ONCE, 0);
      if (fs_team_writes(&team)) fs_store_observed(&batch, &solved, row, observable, entry, sums);
    }
  }
}

/* A block for each item. */
__global__ void __launch_bounds__(threads) transport(const __grid_constant__ fs_batch batch) {
  const fs_team team = fs_team_of_block(threads);
  for (int64_t row = blockIdx.x; row < batch.items; row += gridDim.x) fs_find_transport(&team, &batch, row);
}
} // namespace

cudaError_t fs_launch_move_levels(const fs_batch *batch, const fs_correction *correction,
                                  cudaStream_t stream) {
  void *arguments[] = {(void *)batch, (void *)correction};
  const dim3 blocks(unsigned(fs_smaller(fs_systems_of(batch).count, most_blocks)),
                    unsigned(fs_smaller(batch->length / (16 * threads) + 1, 1024)));
  return cudaLaunchKernel((const void *)move_levels, blocks, threads, arguments, 0, stream);
}

cudaError_t fs_launch_observe(const fs_batch *batch, cudaStream_t stream) {
  void *arguments[] = {(void *)batch};
  unsigned observables = FERMISOLVE_MAX_OBSERVABLES;
  while (observables > 1 && !batch->outputs.shaped[FS_OBSERVED + observables - 1].data) observables--;
  const dim3 blocks(unsigned(fs_smaller(batch->items, most_blocks)), observables);
  return cudaLaunchKernel((const void *)observe, blocks, threads, arguments, 0, stream);
}

cudaError_t fs_launch_transport(const fs_batch *batch, cudaStream_t stream) {
  void *arguments[] = {(void *)batch};
  const unsigned blocks = unsigned(fs_smaller(batch->items, most_blocks));
  return cudaLaunchKernel((const void *)transport, blocks, threads, arguments, 0, stream);
}

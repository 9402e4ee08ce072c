/* Gradients on a GPU, with a block for each system. */
#include "cuda/launch.h"
#include "observe/gradient.h"

namespace {
template <fs_family family, int threads>
__global__ void __launch_bounds__(threads, 768 / threads)
    pull_back(const __grid_constant__ fs_batch batch, const __grid_constant__ fermisolve_gradient gradient) {
  const fs_team team = fs_team_of_block(threads);
  fs_pull_back_system(family, &team, &batch, &gradient, blockIdx.x);
}

template <int threads>
cudaError_t launch(const fs_batch *batch, const fermisolve_gradient *gradient, cudaStream_t stream) {
  void *arguments[] = {(void *)batch, (void *)gradient};
  const auto kernel =
      batch->method.family == FS_FERMI ? pull_back<FS_FERMI, threads> : pull_back<FS_GAUSS, threads>;
  return cudaLaunchKernel((const void *)kernel, unsigned(batch->items), threads, arguments, 0, stream);
}
} // namespace

cudaError_t fs_launch_pull_back(const fs_batch *batch, const fermisolve_gradient *gradient,
                                cudaStream_t stream) {
  return batch->length <= 2048 ? launch<FS_WARP>(batch, gradient, stream)
                               : launch<256>(batch, gradient, stream);
}

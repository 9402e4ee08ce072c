/* Makes the chains' levels in the GPU's memory, so that none crosses the bus. */
#include "chain.h"

static __global__ void make_levels(fermisolve_piece piece) {
  const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < piece.range.count) make_level(&piece, i);
}

int fill_on_gpu(void *, const fermisolve_piece *piece, void *stream) {
  make_levels<<<unsigned(piece->range.count / 256 + 1), 256, 0, cudaStream_t(stream)>>>(*piece);
  const cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) return 0;
  fermisolve_set_error(cudaGetErrorString(error));
  return FERMISOLVE_ERROR_DEVICE;
}

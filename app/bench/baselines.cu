#include "app/bench/baselines.h"

namespace {
__global__ void fill(fs_recipe recipe, int64_t period, double *levels, double *weights) {
  for (int64_t i = blockIdx.x * int64_t(blockDim.x) + threadIdx.x; i < recipe.systems * recipe.levels;
       i += int64_t(gridDim.x) * blockDim.x) {
    levels[i] = fs_synthetic_level(&recipe, i / recipe.levels, i % recipe.levels % period, period);
    if (weights) weights[i] = fs_synthetic_weight(&recipe, i);
  }
}

__global__ void fill_frames(const double *spectrum, int64_t length, int64_t frames, double *levels) {
  for (int64_t i = blockIdx.x * int64_t(blockDim.x) + threadIdx.x; i < frames * length;
       i += int64_t(gridDim.x) * blockDim.x)
    levels[i] = fs_frame_level(spectrum[i % length], i / length, i % length);
}

__device__ double block_sum(double value) {
  __shared__ double partial[32];
  for (int distance = 16; distance; distance /= 2) value += __shfl_xor_sync(0xffffffff, value, distance);
  __syncthreads();
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = 0;
  for (unsigned warp = 0; warp < blockDim.x / 32; warp++) value += partial[warp];
  return value;
}

constexpr int read_threads = 512, read_loads = 16;

__global__ void read_once(const double2 *values, int64_t count, double *sum) {
  double own = 0;
  const int64_t first = int64_t(blockIdx.x) * read_threads * read_loads + threadIdx.x;
#pragma unroll
  for (int k = 0; k < read_loads; k++) {
    double2 pair =
        first + k * read_threads < count ? __ldg(values + first + k * read_threads) : double2{0, 0};
    own += pair.x + pair.y;
  }
  own = block_sum(own);
  if (threadIdx.x == 0) atomicAdd(sum, own);
}

__device__ double sum_filled(const double *levels, int length, double mu, double kT, bool energy) {
  double own = 0;
  for (int i = threadIdx.x; i < length; i += blockDim.x)
    own += (energy ? levels[i] : 1) / (1 + exp((levels[i] - mu) / kT));
  return block_sum(own);
}

__global__ void __launch_bounds__(1024)
    bisect(const double *levels, int length, double electrons, double kT, double *answer) {
  double low = answer[0] - kT, high = answer[0] + kT;
  while (sum_filled(levels, length, low, kT, false) > electrons) low -= high - low;
  while (sum_filled(levels, length, high, kT, false) < electrons) high += high - low;
  while (high - low > 1e-7)
    (sum_filled(levels, length, 0.5 * (low + high), kT, false) < electrons ? low : high) = 0.5 * (low + high);
  double mu = 0.5 * (low + high), energy = sum_filled(levels, length, mu, kT, true);
  if (threadIdx.x == 0) answer[0] = mu, answer[1] = energy;
}
} // namespace

cudaError_t fs_launch_fill(const fs_recipe *recipe, int64_t period, double *levels, double *weights) {
  fill<<<2048, 256>>>(*recipe, period, levels, weights);
  cudaError_t error = cudaGetLastError();
  return error ? error : cudaDeviceSynchronize();
}

cudaError_t fs_launch_fill_frames(const double *spectrum, int64_t length, int64_t frames, double *levels) {
  fill_frames<<<2048, 256>>>(spectrum, length, frames, levels);
  cudaError_t error = cudaGetLastError();
  return error ? error : cudaDeviceSynchronize();
}

cudaError_t fs_launch_read_once(const double *values, int64_t count, double *sum, cudaStream_t stream) {
  read_once<<<unsigned(count / 2 / (read_threads * read_loads) + 1), read_threads, 0, stream>>>(
      (const double2 *)values, count / 2, sum);
  return cudaGetLastError();
}

cudaError_t fs_launch_naive(const double *levels, int length, double electrons, double kT, double *answer,
                            cudaStream_t stream) {
  bisect<<<1, 1024, 0, stream>>>(levels, length, electrons, kT, answer);
  return cudaGetLastError();
}

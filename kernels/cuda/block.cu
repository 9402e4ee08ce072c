/* Systems of middling length: one block each. */
#include "cuda/crew.cuh"
#include <algorithm>

namespace {
template <fs_family kernel_family, class Shape, int64_t least, int64_t most> struct block_team {
  static_assert(most / Shape::width < 1000, "see fs_fermi_level");
  using shape = Shape;
  using director = fs_director<Shape>;
  static constexpr fs_family family = kernel_family;
  static constexpr int64_t shortest = least, longest = most;
  fs_system system;
  __device__ bool writes() const { return director::lane() == 0; }
  __device__ int terms_per_lane() const { return int(system.length) / Shape::width; }
  __device__ void fill(const fs_request &request) const {
    director::order_levels(FS_ORDER_FILL, family, system, request, 0, int(system.length));
  }

  template <fs_pass kind>
  __device__ __forceinline__ void pass(fs_family of, const fs_request &request, double *sums) const {
    fs_share_totals<kind>(of, director::template run_pass<kind>(of, system, request, 0, int(system.length)),
                          sums);
  }
};

/* While the director starts up, the workers send for the sample that a system without a guess begins with. */
template <class Team> FS_INLINE void prefetch_sample(const fs_batch &batch) {
  const fs_system system = fs_batch_system(&batch, batch.first_item + blockIdx.x);
  if (threadIdx.x >= FS_SAMPLE_LEVELS / 8 || fs_is_finite(system.guess) || system.length < Team::shortest ||
      system.length > min(Team::longest, batch.length))
    return;
  for (int j = 0; j < 8; j += 4) {
    const int64_t index = fs_sample_index(threadIdx.x * 8 + j, system.length);
    asm volatile(
        "prefetch.global.L2 [%0];" ::"l"((const char *)system.levels + index * (system.single ? 4 : 8)));
  }
}

template <class Team>
__global__ void __launch_bounds__(Team::shape::threads, Team::shape::blocks)
    solve_by_blocks(const __grid_constant__ fs_batch batch) {
  if (threadIdx.x < Team::shape::width) {
    if (blockIdx.x < batch.items) prefetch_sample<Team>(batch);
    return fs_work<Team::family, typename Team::shape, false>();
  }
  Team::director::take_charge();
  if (blockIdx.x < batch.items) fs_solve_item(Team(), batch, blockIdx.x);
  Team::director::give_order(FS_ORDER_STOP);
}

/* Finds the ring's size on the current device, and allows the kernel that much dynamic shared memory. */
template <class Shape, class Kernel> cudaError_t make_room_for_ring(Kernel kernel, int *bytes) {
  using ring = fs_ring<Shape>;
  constexpr int fixed = sizeof(fs_board<Shape>) + 256 + 1024; /* with padding, and the driver's own share */
  int device = 0, major = 0, memory = 0;
  cudaError_t error = cudaGetDevice(&device);
  if (!error) error = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
  if (!error) error = cudaDeviceGetAttribute(&memory, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device);
  *bytes = 0;
  if (error || major < 9) return error;
  *bytes =
      std::clamp((memory / Shape::blocks - fixed) / ring::slot_bytes, 2, ring::most_slots) * ring::slot_bytes;
  return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, *bytes);
}

template <class Team> cudaError_t launch(const fs_batch *batch, cudaStream_t stream) {
  if (batch->shortest > Team::longest || batch->length < Team::shortest) return cudaSuccess;
  int bytes;
  void *arguments[] = {(void *)batch};
  cudaError_t error = make_room_for_ring<typename Team::shape>(solve_by_blocks<Team>, &bytes);
  return error ? error
               : cudaLaunchKernel((const void *)solve_by_blocks<Team>,
                                  unsigned(batch->items ? batch->items : 1), Team::shape::threads, arguments,
                                  bytes, stream);
}

/* Device memory limits only Fermi-Dirac, and only once a system outgrows the caches. */
template <fs_family family> cudaError_t launch_family(const fs_batch *batch, cudaStream_t stream) {
  constexpr int64_t usual = family == FS_FERMI ? 48000 : FS_BLOCK_LEVELS;
  cudaError_t error =
      launch<block_team<family, fs_usual_shape<family>, FS_WARP_LEVELS + 1, usual>>(batch, stream);
  if constexpr (usual < FS_BLOCK_LEVELS)
    if (!error) error = launch<block_team<family, fs_wide_shape, usual + 1, FS_BLOCK_LEVELS>>(batch, stream);
  return error;
}
} // namespace

cudaError_t fs_launch_blocks(const fs_batch *batch, cudaStream_t stream) {
  return FS_FOR_FAMILY(launch_family, batch->method.family)(batch, stream);
}

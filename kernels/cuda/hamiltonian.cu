/* A Hamiltonian's levels on a GPU. A *task* is one spin at one point.
 *
 * A small matrix lives in one thread's registers, with a kernel for each size. A larger one is reduced by a
 * block, and a second kernel gives each tridiagonal matrix to one thread. With slopes, a larger one stays
 * with one thread, in device memory. */
#include "bands/hamiltonian.h"
#include "cuda/points.cuh"
#include <utility>

namespace {
constexpr int threads = 128;
constexpr int warp = 32;
constexpr int64_t most_shared_bytes = 48 << 10;

FS_INLINE fs_point_lanes lanes_of_task(const fs_point_stage &stage, int64_t task) {
  const int spin = task >= stage.count;
  const fs_stage_point own = fs_point_of_stage(stage, task - spin * stage.count);
  return {
      .of_line = own.of_line, .spin = spin, .count = 1, .positions = {own.position}, .points = {own.point}};
}

FS_INLINE fs_lane_array array_of(double *first) {
  return {.first = first, .stride = 1};
}

/* Each array is a variable of its own, so that one which needs an address costs the others no registers. */
template <int n, bool with_slopes>
__global__ void __launch_bounds__(threads)
    solve_in_registers(const __grid_constant__ fs_point_stage stage,
                       const __grid_constant__ fs_levels_target target) {
  if (fs_thread_index() >= stage.count * target.spins) return;
  const fs_point_lanes lanes = lanes_of_task(stage, fs_thread_index());
  double matrix[n * n], diagonal[n], beside[n], factors[2 * n], room[4 * n];
  double trial[2 * n], vectors[n * n], gradient[3 * n * n], images[6 * n];
  const fs_eigen_space space = {.n = n,
                                .matrix = array_of(matrix),
                                .reduced = {.diagonal = array_of(diagonal), .beside = array_of(beside)},
                                .factors = array_of(factors),
                                .room = array_of(room),
                                .trial = array_of(trial),
                                .vectors = array_of(vectors),
                                .gradient = array_of(gradient),
                                .images = array_of(images)};
  fs_reduce_hamiltonian(&stage.axis, &lanes, &space);
  if constexpr (with_slopes)
    fs_put_eigenstates(&stage.axis, &lanes, &space, &target);
  else
    fs_put_eigenvalues(&lanes, space.reduced, n, &target);
}

/* The arrays of a warp's threads are interleaved, so that the warp reads whole lines. */
FS_INLINE fs_lane_array interleaved(double *memory, int64_t thread, int64_t size) {
  return {.first = memory + thread / warp * warp * size + thread % warp, .stride = warp};
}

__global__ void __launch_bounds__(warp) solve_in_memory(const __grid_constant__ fs_point_stage stage,
                                                        const __grid_constant__ fs_levels_target target) {
  const fs_lane_array memory =
      interleaved(stage.scratch, fs_thread_index(), fs_eigen_space_size(target.bands, true));
  const fs_eigen_space space = fs_eigen_space_in(memory, target.bands, true);
  for (int64_t task = fs_thread_index(); task < stage.count * target.spins;
       task += int64_t(gridDim.x) * warp) {
    const fs_point_lanes lanes = lanes_of_task(stage, task);
    fs_reduce_hamiltonian(&stage.axis, &lanes, &space);
    fs_put_eigenstates(&stage.axis, &lanes, &space, &target);
  }
}

/* What a block works on. The matrix is whole and by columns, and each thread owns a row of it. */
struct block_space {
  int n;
  fs_complex *matrix;
  fs_complex *u, *p, *w; /* in shared memory */
};

FS_CONSTANT int64_t shared_bytes(int64_t n, bool with_matrix) {
  return (3 * n + (with_matrix ? n * n : 0)) * int64_t(sizeof(fs_complex));
}

FS_CONSTANT bool fits_shared_memory(int64_t n) {
  return shared_bytes(n, true) <= most_shared_bytes;
}

FS_INLINE fs_tridiagonal tridiagonal_of_task(const fs_point_stage &stage, int n, int64_t task) {
  const int64_t for_blocks = fits_shared_memory(n) ? 0 : stage.scratch_teams * 2 * n * n;
  const fs_lane_array memory = interleaved(stage.scratch + for_blocks, task, 2 * n);
  return {.diagonal = memory, .beside = fs_from_entry(memory, n)};
}

FS_INLINE void sum_whole_matrix(const fs_axis_sum &axis, const fs_point_lanes &lanes,
                                const block_space &space) {
  const int n = space.n;
  for (int row = threadIdx.x; row < n * n; row += blockDim.x) {
    double value;
    fs_sum_point(&axis, lanes.positions[0], 0, false, lanes.spin * n * n + row, lanes.of_line, &value);
    const int i = max(row / n, row % n);
    const int j = min(row / n, row % n);
    if (row == fs_real_row(n, i, j)) {
      space.matrix[j * n + i].real = value;
      space.matrix[i * n + j].real = value;
    }
    if (row == fs_imaginary_row(n, i, j)) {
      space.matrix[j * n + i].imaginary = i == j ? 0.0 : value;
      space.matrix[i * n + j].imaginary = i == j ? 0.0 : -value;
    }
  }
}

/* fs_tridiagonalize's step for one column. Each thread repeats the two short sums, which saves joining them.
 * Returns the entry beside the diagonal. */
FS_INLINE double reflect_together(const block_space &space, int column) {
  const int n = space.n;
  const int first = column + 1;
  const int row = threadIdx.x;
  const bool has_row = row >= first && row < n;
  __syncthreads();
  if (has_row) space.u[row] = space.matrix[column * n + row];
  __syncthreads();

  double rest = 0;
  fs_complex p = fs_complex_zero();
  if (has_row)
#pragma unroll 4
    for (int j = first + 1; j < n; j++) {
      rest += fs_overlap(space.u[j], space.u[j]);
      p = fs_add_product(p, space.matrix[j * n + row], space.u[j]);
    }
  const fs_reflection q = fs_reflect(space.u[first], rest);
  const fs_complex u = row == first || !has_row ? q.head : space.u[row];
  if (has_row) {
    p = fs_add_product(p, space.matrix[first * n + row], q.head);
    space.p[row].real = fs_overlap(u, p);
  }
  __syncthreads();

  fs_complex w = fs_complex_zero();
  if (has_row) {
    double overlap = 0;
    for (int j = first; j < n; j++) overlap += space.p[j].real;
    w = fs_partner_entry(&q, u, p, overlap);
    space.w[row] = w;
    space.u[row] = u;
  }
  __syncthreads();

  /* Several loads go out before the first store, which would otherwise hold back the next load. */
  constexpr int at_once = 4;
  for (int start = first; has_row && start < n; start += at_once) {
    fs_complex elements[at_once];
    FS_UNROLL
    for (int k = 0; k < at_once; k++) elements[k] = space.matrix[min(start + k, n - 1) * n + row];
    FS_UNROLL
    for (int k = 0; k < at_once; k++)
      if (start + k < n)
        space.matrix[(start + k) * n + row] =
            fs_reflected_element(elements[k], u, w, space.u[start + k], space.w[start + k]);
  }
  return q.length;
}

template <bool in_shared_memory>
__global__ void reduce_by_blocks(const __grid_constant__ fs_point_stage stage,
                                 const __grid_constant__ fs_levels_target target) {
  extern __shared__ __align__(16) fs_complex shared[];
  const int n = target.bands;
  const int row = threadIdx.x;
  fs_complex *own_scratch =
      (fs_complex *)__builtin_assume_aligned(stage.scratch, 16) + int64_t(blockIdx.x) * n * n;
  const block_space space = {.n = n,
                             .matrix = in_shared_memory ? shared + 3 * n : own_scratch,
                             .u = shared,
                             .p = shared + n,
                             .w = shared + 2 * n};
  for (int64_t task = blockIdx.x; task < stage.count * target.spins; task += gridDim.x) {
    const fs_tridiagonal reduced = tridiagonal_of_task(stage, n, task);
    __syncthreads();
    sum_whole_matrix(stage.axis, lanes_of_task(stage, task), space);
    for (int column = 0; column < n - 1; column++) {
      const double beside = reflect_together(space, column);
      if (row == n - 1) fs_put(reduced.beside, column, beside);
    }
    if (row == n - 1) fs_put(reduced.beside, row, 0);
    if (row < n) fs_put(reduced.diagonal, row, space.matrix[row * n + row].real);
  }
}

__global__ void __launch_bounds__(warp) put_eigenvalues(const __grid_constant__ fs_point_stage stage,
                                                        const __grid_constant__ fs_levels_target target) {
  if (fs_thread_index() >= stage.count * target.spins) return;
  const fs_point_lanes lanes = lanes_of_task(stage, fs_thread_index());
  fs_put_eigenvalues(&lanes, tridiagonal_of_task(stage, target.bands, fs_thread_index()), target.bands,
                     &target);
}

template <bool with_slopes, int... sizes_less_one>
const void *kernel_of_size(int n, std::integer_sequence<int, sizes_less_one...>) {
  const void *const kernels[] = {(const void *)solve_in_registers<sizes_less_one + 1, with_slopes>...};
  return n <= int(sizeof...(sizes_less_one)) ? kernels[n - 1] : nullptr;
}

/* NULL if the matrices are too large for registers. */
const void *register_kernel_of(const fs_levels_target *target) {
  if (target->has_slopes)
    return kernel_of_size<true>(target->bands,
                                std::make_integer_sequence<int, FS_REGISTER_BANDS_WITH_SLOPES>());
  return kernel_of_size<false>(target->bands, std::make_integer_sequence<int, FS_REGISTER_BANDS>());
}
} // namespace

fs_scratch_need fs_hamiltonian_scratch(const fs_levels_target *target) {
  const int64_t n = target->bands;
  if (register_kernel_of(target)) return {.for_team = 0, .for_point = 0};
  if (target->has_slopes) return {.for_team = warp * fs_eigen_space_size(n, true), .for_point = 0};
  return {.for_team = fits_shared_memory(n) ? 0 : 2 * n * n, .for_point = 2 * n * target->spins};
}

cudaError_t fs_launch_hamiltonian_points(const fs_point_stage *stage, const fs_levels_target *target,
                                         cudaStream_t stream) {
  void *arguments[] = {(void *)stage, (void *)target};
  const int64_t tasks = stage->count * target->spins;
  if (register_kernel_of(target))
    return fs_launch_tasks(register_kernel_of(target), tasks, threads, arguments, stream);
  if (target->has_slopes)
    return fs_launch_tasks((const void *)solve_in_memory, fs_smaller(tasks, stage->scratch_teams * warp),
                           warp, arguments, stream);

  const int n = target->bands;
  const bool fits = fits_shared_memory(n);
  const void *reduce = fits ? (const void *)reduce_by_blocks<true> : (const void *)reduce_by_blocks<false>;
  const unsigned blocks = unsigned(fits ? tasks : fs_smaller(tasks, stage->scratch_teams));
  const cudaError_t error = cudaLaunchKernel(reduce, blocks, unsigned(fs_divide_up(n, warp) * warp),
                                             arguments, size_t(shared_bytes(n, fits)), stream);
  return error ? error : fs_launch_tasks((const void *)put_eigenvalues, tasks, warp, arguments, stream);
}

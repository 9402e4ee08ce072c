/* A thread block as a crew. Its last warp, the director, runs the solver and posts each pass as an order. The
 * other warps only carry out orders, so their registers hold nothing but the pass, and nothing spills in it.
 */
#pragma once

#include "cuda/team.cuh"
#include <cooperative_groups.h>

constexpr int fs_crew_width = 256, fs_crew_threads = fs_crew_width + 32;

/* The Hermite moments need more registers than Fermi-Dirac, and so get fewer blocks. */
FS_CONSTANT int fs_crews_per_multiprocessor(fs_family family) {
  return family == FS_FERMI ? 3 : family == FS_MANY_TERMS ? 1 : 2;
}

enum { FS_ORDER_FILL = FS_PASS_OBSERVABLES + 1, FS_ORDER_MEET, FS_ORDER_STOP }; /* beside the passes */

struct fs_board {
  fs_system system;
  fs_request request;
  int64_t first;
  int count, order;
  fs_family family;
  double partial[fs_crew_width / 32][FS_MAX_SUMS + 1];
};

FS_INLINE fs_board &fs_crew_board() {
  __shared__ fs_board board;
  return board;
}

/* Director and workers reach it from different places, which __syncthreads does not allow. */
FS_INLINE void fs_crew_barrier() {
  asm volatile("barrier.sync 1, %0;" ::"n"(fs_crew_threads) : "memory");
}

template <fs_pass pass, fs_family family> FS_INLINE void fs_work_pass(fs_board &board) {
  fs_sum<pass> own[fs_pass_sums(pass, family)];
  const fs_system system = board.system;
  const fs_request request = board.request;
  fs_sum_share<pass, family, fs_crew_width>(system, request, board.first, board.count, threadIdx.x, own);
  fs_join_warp<pass, family>(own);
  if (threadIdx.x % 32) return;
  FS_UNROLL
  for (int k = 0; k < fs_pass_sums(pass, family); k++) board.partial[threadIdx.x / 32][k] = own[k];
}

template <fs_family family, bool whole_grid> FS_INLINE void fs_work() {
  constexpr fs_family monotone = fs_monotone_family(family);
  fs_board &board = fs_crew_board();
  for (;;) {
    fs_crew_barrier();
    bool own_family = family == monotone || board.family == family;
    switch (board.order) {
    case FS_PASS_SPREAD: fs_work_pass<FS_PASS_SPREAD, family>(board); break;
    case FS_PASS_COARSE: fs_work_pass<FS_PASS_COARSE, monotone>(board); break;
    case FS_PASS_FINE:
      own_family ? fs_work_pass<FS_PASS_FINE, family>(board) : fs_work_pass<FS_PASS_FINE, monotone>(board);
      break;
    case FS_PASS_SURVEY: fs_work_pass<FS_PASS_SURVEY, family>(board); break;
    case FS_PASS_COUNT: fs_work_pass<FS_PASS_COUNT, family>(board); break;
    case FS_PASS_TAILS:
      own_family ? fs_work_pass<FS_PASS_TAILS, family>(board) : fs_work_pass<FS_PASS_TAILS, monotone>(board);
      break;
    case FS_PASS_OBSERVABLES: fs_work_pass<FS_PASS_OBSERVABLES, family>(board); break;
    case FS_ORDER_FILL:
      fs_fill_share<family>(fs_system(board.system), fs_request(board.request), board.first + threadIdx.x,
                            board.first + board.count, fs_crew_width);
      break;
    case FS_ORDER_MEET:
      if (whole_grid) cooperative_groups::this_grid().sync();
      break;
    default: return;
    }
    fs_crew_barrier();
  }
}

/* The rest is the director's. Its lane k keeps sum k. */
FS_INLINE int fs_director_lane() {
  return threadIdx.x - fs_crew_width;
}

FS_INLINE void fs_give_order(int order) {
  if (fs_director_lane() == 0) fs_crew_board().order = order;
  fs_crew_barrier();
}

FS_INLINE void fs_order_levels(int order, fs_family family, const fs_system &system,
                               const fs_request &request, int64_t first, int count) {
  fs_board &board = fs_crew_board();
  if (fs_director_lane() == 0) {
    board.system = system;
    board.request = request;
    board.first = first;
    board.count = count;
    board.family = family;
  }
  fs_give_order(order);
  fs_crew_barrier();
}

template <fs_pass pass>
FS_INLINE double fs_direct_pass(fs_family family, const fs_system &system, const fs_request &request,
                                int64_t first, int count) {
  fs_order_levels(pass, family, system, request, first, count);
  const int k = min(fs_director_lane(), fs_pass_sums(pass, family) - 1);
  double total = fs_crew_board().partial[0][k];
  FS_UNROLL
  for (int warp = 1; warp < fs_crew_width / 32; warp++)
    total = fs_join<pass>(k, total, fs_crew_board().partial[warp][k]);
  return total;
}

template <fs_pass pass> FS_INLINE void fs_share_totals(fs_family family, double total, double *sums) {
  FS_UNROLL
  for (int k = 0; k < fs_pass_sums(pass, FS_MANY_TERMS); k++)
    if (k < fs_pass_sums(pass, family)) sums[k] = __shfl_sync(0xffffffff, total, k);
}

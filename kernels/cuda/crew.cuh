/* A thread block as a crew. Its last warp, the director, runs the solver, posts each pass as an order, and
 * feeds it the levels where the GPU has bulk copies. The other warps only carry out orders, so their
 * registers hold nothing but the pass. */
#pragma once

#include "cuda/shape.cuh"
#include "cuda/team.cuh"
#include "cuda/tiles.cuh"
#include <cooperative_groups.h>

enum { FS_ORDER_FILL = FS_PASS_OBSERVABLES + 1, FS_ORDER_MEET, FS_ORDER_STOP }; /* beside the passes */

template <class Shape> constexpr bool fs_is_fed = Shape::tile_bytes > 0 && fs_has_bulk_copies;

template <class Shape> struct fs_board {
  fs_system system;
  fs_request request;
  int64_t first;
  int count, order;
  fs_family family;
  fs_ring<Shape> ring;
  double partial[Shape::width / 32][FS_MAX_SUMS + 1];
};

template <class Shape> FS_INLINE fs_board<Shape> &fs_crew_board() {
  __shared__ fs_board<Shape> board;
  return board;
}

/* Director and workers reach it from different places, which __syncthreads does not allow. */
template <class Shape> FS_INLINE void fs_crew_barrier() {
  asm volatile("barrier.sync 1, %0;" ::"n"(Shape::threads) : "memory");
}

template <fs_pass pass, fs_family family, class Shape> FS_INLINE void fs_work_pass(fs_board<Shape> &board) {
  fs_sum<pass> own[fs_pass_sums(pass, family)];
  const fs_system system = board.system;
  const fs_request request = board.request;
  fs_start_sums<pass, family>(own);
  if (pass <= FS_PASS_COARSE && request.sampled)
    fs_sum_sample<pass, family, Shape::width>(system, request, threadIdx.x, own);
  else if constexpr (fs_is_fed<Shape>)
    fs_sum_tiles<pass, family>(board.ring, system, request, own);
  else
    fs_sum_share<pass, family, Shape::width>(system, request, board.first, board.count, threadIdx.x, own);
  fs_join_warp<pass, family>(system, own);
  if (threadIdx.x % 32) return;
  FS_UNROLL
  for (int k = 0; k < fs_pass_sums(pass, family); k++) board.partial[threadIdx.x / 32][k] = own[k];
}

template <fs_family family, class Shape, bool whole_grid> FS_INLINE void fs_work() {
  constexpr fs_family monotone = fs_monotone_family(family);
  fs_board<Shape> &board = fs_crew_board<Shape>();
  for (;;) {
    fs_crew_barrier<Shape>();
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
                            board.first + board.count, Shape::width);
      break;
    case FS_ORDER_MEET:
      if (whole_grid) cooperative_groups::this_grid().sync();
      break;
    default: return;
    }
    fs_crew_barrier<Shape>();
  }
}

/* The director's side. Its lane k keeps sum k. */
template <class Shape> struct fs_director {
  FS_INLINE int lane() { return threadIdx.x - Shape::width; }

  FS_INLINE void take_charge() {
    if constexpr (fs_is_fed<Shape>)
      if (lane() == 0) fs_crew_board<Shape>().ring.create();
  }

  FS_INLINE void give_order(int order) {
    if (lane() == 0) fs_crew_board<Shape>().order = order;
    fs_crew_barrier<Shape>();
  }

  FS_INLINE void order_levels(int order, fs_family family, const fs_system &system, const fs_request &request,
                              int64_t first, int count) {
    fs_board<Shape> &board = fs_crew_board<Shape>();
    if (lane() == 0) {
      board.system = system;
      board.request = request;
      board.first = first;
      board.count = count;
      board.family = family;
    }
    give_order(order);
    if constexpr (fs_is_fed<Shape>) {
      const bool feeds = order != FS_ORDER_FILL && !request.sampled && lane() == 0;
      const unsigned phases = feeds ? board.ring.feed(board.system, order == FS_PASS_COARSE) : 0;
      __syncwarp();
      fs_crew_barrier<Shape>();
      if (feeds) board.ring.phases = phases;
    } else {
      fs_crew_barrier<Shape>();
    }
  }

  template <fs_pass pass>
  FS_INLINE double run_pass(fs_family family, const fs_system &system, const fs_request &request,
                            int64_t first, int count) {
    order_levels(pass, family, system, request, first, count);
    const int k = min(lane(), fs_pass_sums(pass, family) - 1);
    double total = fs_crew_board<Shape>().partial[0][k];
    FS_UNROLL
    for (int warp = 1; warp < Shape::width / 32; warp++)
      total = fs_join<pass>(k, total, fs_crew_board<Shape>().partial[warp][k]);
    return total;
  }
};

template <fs_pass pass> FS_INLINE void fs_share_totals(fs_family family, double total, double *sums) {
  FS_UNROLL
  for (int k = 0; k < fs_pass_sums(pass, FS_MANY_TERMS); k++)
    if (k < fs_pass_sums(pass, family)) sums[k] = __shfl_sync(0xffffffff, total, k);
}

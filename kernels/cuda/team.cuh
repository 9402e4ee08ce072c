/* numerics/team.h on a GPU. */
#pragma once

#include "numerics/team.h"

constexpr int FS_WARP = 32;
constexpr unsigned FS_WHOLE_WARP = 0xffffffffU;

/* What fs_team_join can take of a block. */
constexpr int FS_MOST_TEAM_WARPS = 8;
constexpr int FS_MOST_BLOCK_SUMS = 16;

/* Shows the compiler that a warp's lanes agree on a value, so that it can keep what follows in uniform
 * registers. */
template <class Value> FS_INLINE Value fs_uniform(Value value) {
  return Value(__shfl_sync(FS_WHOLE_WARP, value, 0));
}

/* The run of `width` lanes that the calling thread is in. The width is a power of two, up to a warp. */
FS_INLINE fs_team fs_team_of_lanes(int width) {
  const int rank = threadIdx.x & (width - 1);
  const unsigned first_lane = (threadIdx.x - rank) % FS_WARP;
  return {.rank = rank, .size = width, .mask = FS_WHOLE_WARP >> (FS_WARP - width) << first_lane};
}

/* The calling block, which has that many threads. */
FS_INLINE fs_team fs_team_of_block(int threads) {
  return {.rank = int(threadIdx.x), .size = threads, .mask = FS_WHOLE_WARP};
}

/* Unlike __syncthreads, this may be reached from several places in the code. */
FS_INLINE void fs_block_barrier() {
  asm volatile("barrier.sync 0;" ::: "memory");
}

FS_INLINE void fs_team_wait(const fs_team *team) {
  if (team->size > FS_WARP)
    __syncthreads();
  else
    __syncwarp(team->mask);
}

/* fs_team_join for up to a warp, with sums that stay in registers. */
template <int count, int minima> FS_INLINE void fs_join_lanes(const fs_team &team, double *sums) {
  for (int distance = team.size / 2; distance; distance /= 2) {
    FS_UNROLL
    for (int k = 0; k < count; k++)
      sums[k] = fs_join_values(k, minima, sums[k], __shfl_xor_sync(team.mask, sums[k], distance));
  }
}

/* One copy for all callers, none of which joins often. */
FS_COLD void fs_join_in_memory(fs_team team, double *sums, int count, int minima) {
  __shared__ double of_warp[FS_MOST_TEAM_WARPS][FS_MOST_BLOCK_SUMS];
  const int warps = team.size / FS_WARP;
  fs_team_wait(&team);
  for (int k = 0; k < count; k++) {
    double own = sums[k];
    for (int distance = min(team.size, FS_WARP) / 2; distance; distance /= 2)
      own = fs_join_values(k, minima, own, __shfl_xor_sync(team.mask, own, distance));
    sums[k] = own;
    if (warps > 1 && team.rank % FS_WARP == 0) of_warp[team.rank / FS_WARP][k] = own;
  }
  if (warps <= 1) return;

  assert(warps <= FS_MOST_TEAM_WARPS && count <= FS_MOST_BLOCK_SUMS);
  __syncthreads();
  for (int k = 0; k < count; k++) {
    double total = of_warp[0][k];
    for (int warp = 1; warp < warps; warp++) total = fs_join_values(k, minima, total, of_warp[warp][k]);
    sums[k] = total;
  }
}

FS_INLINE void fs_team_join(const fs_team *team, double *sums, int count, int minima) {
  fs_join_in_memory(*team, sums, count, minima);
}

FS_INLINE void fs_team_add(void *address, int64_t amount) {
  atomicAdd((unsigned long long *)address, (unsigned long long)amount);
}

FS_INLINE int fs_team_first_with(const fs_team *team, bool truth) {
  const unsigned votes = __ballot_sync(team->mask, truth) & team->mask;
  return votes ? __ffs(int(votes)) - __ffs(int(team->mask)) : -1;
}

FS_INLINE double fs_team_value_of(const fs_team *team, int rank, double value) {
  return __shfl_sync(team->mask, value, rank, team->size);
}

/* The sum of `own` over the team's threads up to this one. The team has up to a warp. */
FS_INLINE unsigned fs_running_sum(const fs_team &team, unsigned own) {
  FS_UNROLL
  for (int distance = 1; distance < FS_WARP; distance *= 2) {
    if (distance >= 4 && distance >= team.size) break;
    const unsigned earlier = __shfl_up_sync(team.mask, own, distance, team.size);
    own += team.rank >= distance ? earlier : 0;
  }
  return own;
}

/* One thread's share of a pass. A thread takes the levels whose index within the system is its own, modulo
 * the team's width, so sums do not depend on where the system lies in memory. */
#pragma once

#include "numerics/levels.h"
#include <type_traits>

template <fs_pass pass> using fs_sum = std::conditional_t<pass == FS_PASS_COARSE, float, double>;

template <fs_pass pass, fs_family family, bool weighted>
FS_INLINE void fs_add(const fs_request &request, double e, double w, fs_sum<pass> *sums) {
  if constexpr (pass == FS_PASS_COARSE) {
    float x = fs_coarse_distance(family, &request, e);
    fs_coarse_level(family, x, (float)w, fs_coarse_decay(family, x), sums);
  } else {
    fs_add_level(pass, family, weighted, &request, e, w, sums);
  }
}

/* Calls body(a level of the system's type, whether it has weights), so that the body is compiled for each. */
template <class Body> FS_INLINE void fs_with_layout(const fs_system &system, Body body) {
  auto typed = [&](auto level) {
    system.weights ? body(level, std::true_type()) : body(level, std::false_type());
  };
  system.single ? typed(float()) : typed(double());
}

template <fs_pass pass, fs_family family> FS_INLINE void fs_start_sums(fs_sum<pass> *sums) {
  FS_UNROLL
  for (int k = 0; k < fs_pass_sums(pass, family); k++) sums[k] = k < fs_pass_minima(pass) ? INFINITY : 0;
}

template <fs_pass pass, fs_family family, int width>
FS_INLINE void fs_sum_sample(const fs_system &system, const fs_request &request, int thread,
                             fs_sum<pass> *sums) {
  FS_UNROLL
  for (int j = 0; j < FS_SAMPLE_LEVELS; j += width) {
    int64_t i = fs_sample_index((j + thread) % FS_SAMPLE_LEVELS, system.length);
    double w = system.weights ? system.weights[i] : request.weight;
    fs_add<pass, family, true>(request, fs_level_at(&system, i), j + thread < FS_SAMPLE_LEVELS ? w : 0.0,
                               sums);
  }
}

/* The fast passes: a thread loads its next few levels before it works on the present ones. The coarse pass
 * runs backwards, and so leaves in cache the levels with which the fine pass begins. */
template <fs_pass pass, fs_family family, bool weighted, int width, class Level>
FS_INLINE void fs_stream_levels(const fs_request &request, const Level *levels, const double *weights,
                                int count, int thread, fs_sum<pass> *sums) {
  constexpr bool coarse = pass == FS_PASS_COARSE, block = width > 32;
  constexpr int loads = (coarse ? 4 : 2) * (weighted || (coarse && !block) ? 1 : 2);
  constexpr int round = loads * width, advance = coarse ? -round : round;
  const int rounds = count / round, done = rounds * round;
  const int start = thread + (advance < 0 ? done - round : 0);
  const Level *level = levels + start;
  const double *weight = weighted ? weights + start : nullptr;
  Level next_e[loads] = {}; /* left undefined, they would hold their registers through the whole kernel */
  double next_w[loads] = {};
  auto load = [&] {
    FS_UNROLL
    for (int k = 0; k < loads; k++) {
      next_e[k] = __ldg(level + k * width);
      next_w[k] = weighted ? __ldg(weight + k * width) : 1.0;
    }
    level += advance;
    if (weighted) weight += advance;
  };
  if (rounds) load();
#pragma unroll 1
  for (int left = rounds; left > 0; left--) {
    double e[loads], w[loads];
    FS_UNROLL
    for (int k = 0; k < loads; k++) e[k] = next_e[k], w[k] = next_w[k];
    if (left > 1) load();
    FS_UNROLL
    for (int k = 0; k < loads; k++) fs_add<pass, family, weighted>(request, e[k], w[k], sums);
  }
#pragma unroll 1
  for (int i = done + thread; i < count; i += width)
    fs_add<pass, family, weighted>(request, __ldg(levels + i), weighted ? __ldg(weights + i) : 1.0, sums);
}

/* Adds this thread's share of levels [first, first + count), straight from device memory: for warps, the
 * grid, and blocks on a GPU without bulk copies. */
template <fs_pass pass, fs_family family, int width>
FS_INLINE void fs_sum_share(const fs_system &system, const fs_request &request, int64_t first, int count,
                            int thread, fs_sum<pass> *sums) {
  const double *weights = system.weights ? system.weights + first : nullptr;
  if constexpr (pass == FS_PASS_COARSE || pass == FS_PASS_FINE) {
    fs_with_layout(system, [&](auto level, auto weighted) {
      fs_stream_levels<pass, family, weighted, width>(request, (const decltype(level) *)system.levels + first,
                                                      weights, count, thread, sums);
    });
  } else {
    constexpr int loads = pass < FS_PASS_TAILS ? 4 : 2;
#pragma unroll 1
    for (int i = thread; i < count; i += loads * width) {
      double e[loads], w[loads];
      FS_UNROLL
      for (int k = 0; k < loads; k++) {
        int index = i + k * width;
        e[k] = index < count ? fs_level_at(&system, first + index) : 0.0;
        w[k] = index >= count ? 0.0 : weights ? weights[index] : request.weight;
      }
      FS_UNROLL
      for (int k = 0; k < loads; k++) fs_add<pass, family, true>(request, e[k], w[k], sums);
    }
  }
}

template <fs_pass pass, class Sum> FS_INLINE Sum fs_join(int k, Sum a, Sum b) {
  return k < fs_pass_minima(pass) ? (a < b ? a : b) : a + b;
}

/* Every lane ends with the same bits, since each exchange is symmetric. */
template <fs_pass pass, fs_family family>
FS_INLINE void fs_join_warp(const fs_system &system, fs_sum<pass> *sums) {
  if constexpr (pass == FS_PASS_FINE) fs_fine_finish(family, system.weights != nullptr, sums);
  FS_UNROLL
  for (int distance = 16; distance > 0; distance /= 2) {
    FS_UNROLL
    for (int k = 0; k < fs_pass_sums(pass, family); k++)
      sums[k] = fs_join<pass>(k, sums[k], __shfl_xor_sync(0xffffffff, sums[k], distance));
  }
}

template <fs_family family>
FS_INLINE void fs_fill_share(const fs_system &system, const fs_request &request, int64_t first, int64_t end,
                             int step) {
#pragma unroll 2
  for (int64_t i = first; i < end; i += step)
    system.occupations[i] = fs_occupation(family, &request, fs_level_at(&system, i));
}

/* A kernel for a rippled family also runs Gaussian passes, on its way from the Gaussian mu. */
FS_CONSTANT fs_family fs_monotone_family(fs_family family) {
  return family == FS_FERMI ? FS_FERMI : FS_GAUSS;
}

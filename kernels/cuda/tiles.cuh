/* A worker's share of a pass whose levels come through the ring. It takes the same levels as in stride.cuh.
 */
#pragma once

#include "cuda/ring.cuh"
#include "cuda/stride.cuh"

template <fs_pass pass, fs_family family, class Shape>
FS_INLINE void fs_sum_tiles(const fs_ring<Shape> &ring, const fs_system &system, const fs_request &request,
                            fs_sum<pass> *sums) {
  const int count = int(system.length), size = system.single ? 4 : 8, thread = threadIdx.x;
  const int levels_at = fs_misalignment(system.levels) + thread * size;
  const int weights_at = ring.weights_at + fs_misalignment(system.weights) + thread * 8;
  if constexpr (pass == FS_PASS_COARSE || pass == FS_PASS_FINE) {
    fs_with_layout(system, [&](auto level, auto has_weights) {
      using Level = decltype(level);
      constexpr bool weighted = decltype(has_weights)::value;
      constexpr int unrolled = pass == FS_PASS_FINE && family == FS_MANY_TERMS ? 2 : 16;
      ring.drain(count, weighted, pass == FS_PASS_COARSE, [&](unsigned slot, int length, bool whole) {
        auto add = [&](int i) {
          fs_add<pass, family, weighted>(request, fs_shared<Level>(slot + levels_at + i * sizeof(Level)),
                                         weighted ? fs_shared<double>(slot + weights_at + i * 8) : 1.0, sums);
        };
        if (whole) {
#pragma unroll unrolled
          for (int i = 0; i < fs_ring<Shape>::tile_levels(weighted); i += Shape::width) add(i);
        } else {
#pragma unroll 1
          for (int i = 0; i < length - thread; i += Shape::width) add(i);
        }
      });
    });
  } else {
    constexpr int unrolled = pass < FS_PASS_TAILS ? 2 : 1;
    ring.drain(count, system.weights, false, [&](unsigned slot, int length, bool) {
#pragma unroll unrolled
      for (int i = 0; i < length - thread; i += Shape::width) {
        const unsigned level = slot + levels_at + i * size;
        fs_add<pass, family, true>(
            request, system.single ? fs_shared<float>(level) : fs_shared<double>(level),
            system.weights ? fs_shared<double>(slot + weights_at + i * 8) : request.weight, sums);
      }
    });
  }
}

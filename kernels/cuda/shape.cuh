/* How a block is cut: its workers, how many such blocks share a multiprocessor, and the bytes in a tile of
 * its ring, or 0 for none. More blocks hide one another's serial steps; fewer keep more of a system on chip.
 */
#pragma once

#include "numerics/method.h"
#include <type_traits>

template <int workers, int resident, int tile> struct fs_shape {
  static constexpr int width = workers, threads = workers + 32, blocks = resident, tile_bytes = tile;
  static_assert(tile_bytes % (16 * width) == 0, "each worker takes as many weighted levels of a tile");
};

/* The Hermite moments of a high order need more registers, and so get fewer blocks. */
template <fs_family family>
using fs_usual_shape =
    std::conditional_t<family == FS_MANY_TERMS, fs_shape<256, 2, 32768>, fs_shape<256, 3, 16384>>;

/* For passes that device memory limits. */
using fs_wide_shape = fs_shape<384, 2, 36864>;

/* A block's share of a long system is often a single tile, which is not worth feeding. */
template <fs_family family>
using fs_grid_shape = fs_shape<256, family == FS_FERMI ? 3 : (family == FS_MANY_TERMS ? 1 : 2), 0>;

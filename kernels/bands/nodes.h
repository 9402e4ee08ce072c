/* Laying out bins, and turning them into *nodes*: a few weighted levels in each bin that have its moments. A
 * solver takes the nodes as it takes any list of levels. */
#ifndef FS_BANDS_NODES_H
#define FS_BANDS_NODES_H

#include "bands/bins.h"

/* In host memory, in rising order. It starts zeroed. */
typedef struct {
  int64_t count;
  double *levels, *weights;
  double *products; /* [count][FS_PRODUCTS], or NULL */
} fs_nodes;

/* Bins, without memory, for that many levels within the bounds, at `kT` or hotter. Returns false if they
 * would be too many. */
bool fs_lay_level_bins(fs_interval bounds, double levels, double kT, double unit_in_ev, fs_bins *bins);

/* The bin that holds the level in which a count of levels ends, unless that count is within `slack` of ending
 * between two bins, or the bin's levels are all but equal. Else -1. */
int64_t fs_find_unresolved_bin(const fs_bins *bins, double count, double slack);

/* Bins, without memory, that divide one of the others finely. */
fs_bins fs_divide_bin(const fs_bins *bins, int64_t bin);

/* Bins, without memory, for the products of the levels in a window. `level_bins` has all of those levels,
 * though a corrected gap may move some. */
fs_bins fs_lay_product_bins(const fs_bins *level_bins, fs_interval window, const double slope_bounds[3]);

/* Each level has that weight. `divided` is NULL, or replaces the bin that it divides. */
int fs_nodes_of_levels(const fs_bins *bins, const fs_bins *divided, double weight, fs_nodes *nodes);

/* `map` is that of fs_map_products. `roughly` gives each bin one node for four, and a dense mesh's sums an
 * error of about 1e-3. */
int fs_nodes_of_products(const fs_bins *bins, double weight, const double *map, bool roughly,
                         fs_nodes *nodes);

void fs_nodes_free(fs_nodes *nodes);

#endif

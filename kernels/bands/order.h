/* An *order* says what a backend is to make of a series on a mesh, and where that goes: into arrays that
 * *store* every level, or into bins. The backend's *walker* then takes runs of lines, in any order. */
#ifndef FS_BANDS_ORDER_H
#define FS_BANDS_ORDER_H

#include "bands/bins.h"
#include "bands/mesh.h"

/* Where levels go. */
typedef struct {
  int spins, bands;
  bool has_slopes;           /* each level comes with its products */
  bool is_raised;            /* each level is raised by its doubt */
  double threshold, scissor; /* levels above the first move by the second */
  double equal_within;       /* a Hamiltonian's levels that are this close share their products */

  fs_bins bins; /* if there are none, the levels are stored */

  double *levels, *weights; /* [spins][points][bands], in the backend's memory */
  double *products;         /* [spins][points][bands][FS_PRODUCTS], in Cartesian axes */
  int64_t points;
  double weight; /* of a level at one point of the mesh */
  double cartesian_map[FS_PRODUCTS][FS_PRODUCTS];
} fs_levels_target;

typedef struct {
  const fs_series *series;
  const fs_dense_mesh *mesh;
  fs_levels_target target; /* with any bins in host memory */

  /* Only for stored levels. */
  fs_range lines;
  const int64_t *first_points; /* of fs_number_points on those lines */
  bool sorts;                  /* each point's bands, which then have no products */
} fs_levels_order;

/* A point as the target knows it. */
typedef struct {
  int64_t number; /* among the stored ones */
  int images;
} fs_target_point;

FS_INLINE double fs_moved_level(const fs_levels_target *target, double level) {
  return level > target->threshold ? level + target->scissor : level;
}

FS_INLINE bool fs_target_takes(const fs_levels_target *target, double level) {
  return !target->bins.count || fs_bins_hold(&target->bins, fs_moved_level(target, level));
}

/* `products` follow the series' axes, and are NULL unless the target has slopes. */
FS_INLINE void fs_put_level(const fs_levels_target *target, fs_target_point point, int spin, int band,
                            double level, const double *products) {
  if (target->bins.count) {
    fs_add_to_bins(&target->bins, fs_moved_level(target, level), point.images, products);
    return;
  }
  const int64_t index = (spin * target->points + point.number) * target->bands + band;
  target->levels[index] = fs_moved_level(target, level);
  target->weights[index] = point.images * target->weight;
  if (products) fs_map_products(target->cartesian_map[0], products, target->products + index * FS_PRODUCTS);
}

/* By insertion, since few are far out of order. */
FS_INLINE void fs_sort_bands(double *levels, int bands) {
  for (int band = 1; band < bands; band++) {
    const double level = levels[band];
    int place = band;
    for (; place > 0 && levels[place - 1] > level; place--) levels[place] = levels[place - 1];
    levels[place] = level;
  }
}

typedef struct fs_processor fs_processor;

/* The processor and the order must outlast a walk. It is to be closed after an error too, unless it is NULL.
 */
typedef struct {
  bool can_bin;
  int (*open)(const fs_processor *processor, const fs_levels_order *order, void **walk);

  /* Makes the levels of those lines, and waits for that. */
  int (*take_lines)(void *walk, fs_range lines);

  /* Moves what the walk has binned so far into the order's bins, or sorts the stored levels if that is asked.
   */
  int (*collect)(void *walk);
  void (*close)(void *walk);
} fs_walker;

#endif

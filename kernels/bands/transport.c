/* A band model's transport. Once mu is known at every point, a second pass makes the slopes of the levels
 * that are within reach of it. */
#include "bands/dense.h"

/* In kT. Past this, a parabolic band leaves 2e-10 of kappa's sum, which weighs far levels most. */
#define REACH 32

/* Has the target move the levels as a corrected gap moves the spectrum's. */
static int find_scissor(const fs_dense_spectrum *dense, fs_levels_target *target) {
  if (!dense->system->corrected) return 0;
  const fs_batch batch = fs_batch_on_list(dense, &dense->list);
  fs_results neutral = {{0}};
  FS_TRY(fs_process_into(&dense->place->processor, fs_neutral_batch(&batch),
                         &(fs_table){.cells = neutral.of, .stride = 1, .columns = FS_ALL_RESULTS}));
  const double vbm = neutral.of[FS_RESULT_VBM];
  const double cbm = neutral.of[FS_RESULT_CBM];
  const double scissor = fs_scissor_of(&batch, 0, vbm, cbm);
  if (isnan(scissor)) return 0; /* every point is refused */
  target->threshold = fs_midpoint(vbm, cbm);
  target->scissor = scissor;
  return 0;
}

/* How far from mu the nodes lie that come `skipped` places after the nearest one on each side. It is the
 * nearer of the two, and infinite if neither side has so many. */
static double distance_to_node(const fs_nodes *nodes, double mu, int64_t skipped) {
  int64_t below = -1;
  int64_t above = nodes->count;
  while (above - below > 1) {
    const int64_t middle = (below + above) / 2;
    if (nodes->levels[middle] < mu)
      below = middle;
    else
      above = middle;
  }
  const double down = below - skipped >= 0 ? mu - nodes->levels[below - skipped] : FS_INFINITY;
  return fmin(down, above + skipped < nodes->count ? nodes->levels[above + skipped] - mu : FS_INFINITY);
}

/* The most that a level can change from one point of the mesh to the next. */
static double largest_step(const fs_dense_spectrum *dense) {
  double step = 0;
  for (int axis = 0; axis < 3; axis++)
    step = fmax(step, dense->series->slope_bounds[axis] * 2 * M_PI / (double)dense->mesh.divisions[axis]);
  return step;
}

/* A band's edge has no slope, so the reach counts from beyond the level nearest to mu: by one step, or by so
 * many different levels that some must have slopes. In a gap, the far side's levels weigh more in kappa, by
 * the square of their distance. */
static fs_interval window_of(const fs_dense_spectrum *dense, const fs_nodes *moved, const fs_table *results) {
  enum { MANY_NODES = 512 };
  const double step = largest_step(dense);
  fs_interval window = fs_nowhere();
  for (int64_t row = 0; row < dense->system->items; row++) {
    const double mu = fs_table_column(results, FS_RESULT_MU)[row];
    const double kT = fs_batch_point(dense->system, 0, (uint32_t)(dense->system->first_item + row)).kT;
    if (!isfinite(mu) || !(kT > 0)) continue;
    const double distance = distance_to_node(moved, mu, 0);
    const double to_slopes = fmin(distance + step, distance_to_node(moved, mu, MANY_NODES));
    const double reach = to_slopes + kT * (REACH + 2 * log1p(2 * distance / kT));
    window = fs_between(fmin(window.least, mu - reach), fmax(window.most, mu + reach));
  }
  const double lowest = moved->levels[0];
  const double highest = moved->levels[moved->count - 1];
  return fs_between(fs_clamp(window.least, lowest, highest), fs_clamp(window.most, lowest, highest));
}

static int stream_slopes(const fs_dense_spectrum *dense, fs_levels_order *order, const fs_table *results,
                         bool roughly, fs_nodes *nodes) {
  enum { MOST_BINS = 1 << 23 };
  fs_levels_target *target = &order->target;
  FS_TRY(fs_nodes_of_levels(&dense->bins, NULL, target->weight, nodes));
  for (int64_t i = 0; i < nodes->count; i++) nodes->levels[i] = fs_moved_level(target, nodes->levels[i]);
  const fs_interval window = window_of(dense, nodes, results);
  if (window.least > window.most) { /* no point has a mu */
    target->bins = (fs_bins){0};
  } else if ((window.most - window.least) * dense->bins.per_width > MOST_BINS) {
    return fs_refuse("the corrected gap is too wide for transport at the lowest temperature");
  } else {
    target->bins = fs_lay_product_bins(&dense->bins, window, dense->series->slope_bounds);
    FS_TRY(fs_bin_levels(dense->place, order));
  }
  return fs_nodes_of_products(&target->bins, target->weight, target->cartesian_map[0], roughly, nodes);
}

int fs_add_transport(const fs_dense_spectrum *dense, const fs_table *results, bool roughly,
                     fs_level_list *sloped) {
  const fs_processor *processor = &dense->place->processor;
  fs_levels_order order = fs_order_of(dense, true);
  fs_release_list(processor, sloped);
  FS_TRY(find_scissor(dense, &order.target));
  if (dense->bins.count) {
    fs_nodes nodes = {0};
    int error = stream_slopes(dense, &order, results, roughly, &nodes);
    if (!error) error = fs_list_nodes(processor, &nodes, sloped);
    free(order.target.bins.ends);
    fs_nodes_free(&nodes);
    FS_TRY(error);
  } else {
    FS_TRY(fs_store_list(processor, &order, sloped));
  }
  return fs_process_into(processor, fs_batch_on_list(dense, sloped), results);
}

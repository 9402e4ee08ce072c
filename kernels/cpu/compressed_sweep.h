/* The points of a Fermi-Dirac sweep, solved on the nodes that stand in for their class's window. */
#ifndef FS_COMPRESSED_SWEEP_H
#define FS_COMPRESSED_SWEEP_H

#include "cpu/compress.h"
#include "cpu/spectrum.h"
#include "numerics/solve.h"

/* Compressing costs as much as solving a few points on the window itself. */
enum { FS_LEAST_POINTS_TO_COMPRESS = 32, FS_LEAST_LEVELS_TO_COMPRESS = 512 };

/* The compressed window of one class of kT. What it cannot answer is solved on the window itself. */
typedef struct {
  fs_cpu_spectrum nodes; /* they are its kept levels, and there are none if compressing did not pay */
  fs_selection selection;
  fs_interval range;    /* of the window's levels */
  bool is_whole_system; /* too many levels were in reach to keep, as they then are in every hotter class */
  fs_cpu_spectrum fine; /* keeps nodes for the whole system, from which those classes make their own */
  bool has_fine;
} fs_compressed_window;

static void fs_free_compressed_window(fs_compressed_window *compressed) {
  fs_free_cpu_spectrum(&compressed->nodes);
  fs_free_cpu_spectrum(&compressed->fine);
}

/* Whether each class of kT has enough points, and has them in a run, to repay compressing its window. */
static bool fs_compression_pays(const fs_batch *batch, const fs_system *system) {
  const fs_axis *kT = &batch->axes[FS_KT];
  const int64_t run = kT->values ? fs_smaller(kT->run, batch->points) : batch->points;
  return batch->method.family == FS_FERMI && system->length >= FS_LEAST_LEVELS_TO_COMPRESS &&
         run >= FS_LEAST_POINTS_TO_COMPRESS;
}

/* Selects for the point's class, and returns the window's levels. It replaces those that `list` has kept. */
static const fs_system *fs_select_to_compress(fs_cpu_spectrum *list, const fs_batch *batch, int64_t system,
                                              const fs_point *point, fs_compressed_window *compressed) {
  fs_selection *selection = &compressed->selection;
  if (compressed->is_whole_system && fs_kT_class(point->kT) > selection->kT_class) {
    selection->kT_class = fs_kT_class(point->kT);
    return &list->spectrum.system;
  }

  compressed->has_fine = false;
  for (int width = FS_USUAL_WIDTH;; width++) {
    fs_select_window(&list->spectrum, batch, system, point, width, false, selection);
    if (width == FS_USUAL_WIDTH) compressed->is_whole_system = selection->window.smears_all;
    if (fs_select_shell(&list->spectrum, point->electrons, selection)) break;
  }
  const bool has_kept_levels = selection->smeared.source == FS_KEPT_LEVELS;
  if (has_kept_levels) compressed->is_whole_system = false;
  const fs_system *window = has_kept_levels ? &list->kept : &list->spectrum.system;
  compressed->range = fs_range_of_window(window);
  return window;
}

/* The levels either side of that in which the electrons end, or either side of a closed shell. The window's
 * edges stand in for those that it lacks. NaN without a shell. */
FS_INLINE fs_interval fs_edges_of_filling(const fs_selection *selection) {
  const fs_crossing *crossing = &selection->shell.crossing;
  fs_interval edges = fs_between(crossing->lower.below, crossing->upper.above);
  if (edges.least == -FS_INFINITY) edges.least = selection->window.edges.least;
  if (edges.most == FS_INFINITY) edges.most = selection->window.edges.most;
  return edges;
}

/* Makes the nodes of a window the levels that `nodes` keeps. There are none if that does not pay. */
static int fs_keep_nodes(const fs_system *window, fs_interval range, fs_interval edges, double kT,
                         fs_cpu_spectrum *nodes) {
  FS_TRY(fs_reserve_window(nodes, window->length));
  fs_keep_levels(nodes, fs_compress(window, range, edges, kT, nodes->window, nodes->window + nodes->room));
  return 0;
}

/* The same for a whole system, by way of nodes that are fine enough for any class that has it all in reach.
 * So its levels are read once for all of those. The fine nodes depend on no class, and so no result depends
 * on which class came first. */
static int fs_keep_nodes_of_whole_system(const fs_system *system, fs_interval edges, double kT,
                                         fs_compressed_window *compressed) {
  const double finest_kT = (compressed->range.most - compressed->range.least) / 512;
  if (kT < finest_kT) return 0;
  if (!compressed->has_fine)
    FS_TRY(fs_keep_nodes(system, compressed->range, edges, finest_kT, &compressed->fine));
  compressed->has_fine = true;
  const fs_system *fine = &compressed->fine.kept;
  return fs_keep_nodes(fine, fs_range_of_window(fine), edges, kT, &compressed->nodes);
}

/* Makes the nodes for the point's class of kT. It replaces the levels that `list` has kept. */
static int fs_compress_class(fs_cpu_spectrum *list, const fs_batch *batch, int64_t system,
                             const fs_point *point, fs_compressed_window *compressed) {
  const fs_system *window = fs_select_to_compress(list, batch, system, point, compressed);
  fs_selection *selection = &compressed->selection;
  selection->smeared.source = FS_KEPT_LEVELS;
  selection->smeared.likely_mu = fs_vbm_of(&selection->shell);

  fs_interval edges = fs_edges_of_filling(selection);
  if (isnan(edges.least)) {
    const double lowest_mu = fs_swept_range(batch, FS_MU, system).least;
    edges = fs_between(lowest_mu, lowest_mu);
  }

  fs_cpu_spectrum *nodes = &compressed->nodes;
  nodes->spectrum = (fs_spectrum){.team = fs_team_of_one(), .method = &batch->method};
  nodes->kept.length = 0;
  if (selection->window.status || isnan(edges.least)) return 0;

  const double coldest = fs_class_range(batch, system, selection->kT_class).least;
  if (compressed->is_whole_system) FS_TRY(fs_keep_nodes_of_whole_system(window, edges, coldest, compressed));
  if (!nodes->kept.length) FS_TRY(fs_keep_nodes(window, compressed->range, edges, coldest, nodes));
  nodes->spectrum.kept = (int)nodes->kept.length;
  return 0;
}

/* Nodes cannot be counted, so a search on them starts at the undoped filling however far that is from mu. In
 * a metal the series is quicker. It ignores a closed shell, which must therefore change nothing to speak of.
 */
static bool fs_nodes_suit_series(const fs_compressed_window *compressed, const fs_point *point) {
  const fs_method *method = compressed->nodes.spectrum.method;
  const fs_selection *selection = &compressed->selection;
  const fs_interval edges = fs_edges_of_filling(selection);
  if (method->mu_given || !(edges.most - edges.least < point->kT)) return false;

  const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
  const double closing =
      fs_closes(&selection->shell) ? fs_surplus(&selection->shell.crossing.lower, &neutral) : 0;
  return fabs(closing) <= 0.1 * FS_COMPRESSION_NOISE * point->electrons &&
         fs_is_moderate(&compressed->nodes.kept, point) &&
         fs_classify(method, &selection->window, point) == FERMISOLVE_STATUS_OK;
}

/* Returns whether the nodes gave the point's results. */
static bool fs_solve_compressed(fs_compressed_window *compressed, const fs_batch *batch, int64_t system,
                                const fs_point *point, int64_t row) {
  if (!compressed->nodes.kept.length) return false;
  fs_spectrum *nodes = &compressed->nodes.spectrum;
  const fs_selection *selection = &compressed->selection;
  fs_reset_cost(nodes);

  fs_series_answer answer;
  const bool has_answer =
      fs_nodes_suit_series(compressed, point) &&
      fs_solve_by_series(nodes, &selection->smeared, point, FS_COMPRESSION_NOISE, &answer) == 0;
  fs_results results;
  if (has_answer && !fs_needs_band_edges(batch)) {
    results = fs_results_of_series(&answer, point->kT);
  } else {
    const fs_hint hint = has_answer ? fs_hint_of_answer(&answer) : fs_no_hint();
    fs_balance balance;
    if (fs_solve_on_window(nodes, selection, point, &hint, FS_COMPRESSION_NOISE, &balance, &results))
      return false;
  }
  fs_put_results(nodes, batch, system, row, point, results);
  return true;
}

#endif

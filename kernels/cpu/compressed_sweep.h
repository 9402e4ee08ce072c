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
} fs_compressed_window;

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

  bool overflows_at_once = false;
  for (int width = FS_USUAL_WIDTH;;) {
    fs_select_window(&list->spectrum, batch, system, point, width, false, selection);
    const bool smears_all = selection->window.smears_all; /* the nodes must then stand for every level */
    if (!smears_all && fs_select_shell(&list->spectrum, point->electrons, selection)) break;
    overflows_at_once |= smears_all && width == FS_USUAL_WIDTH;
    width = smears_all ? FS_FULL_WIDTH : width + 1;
  }
  const bool has_kept_levels = selection->window.source == FS_KEPT_LEVELS;
  compressed->is_whole_system = overflows_at_once && !has_kept_levels;
  const fs_system *window = has_kept_levels ? &list->kept : &list->spectrum.system;
  compressed->range = fs_range_of_window(window);
  return window;
}

/* The levels either side of that in which the electrons end, or either side of a closed shell. */
FS_INLINE fs_interval fs_edges_of_filling(const fs_shell *shell) {
  return fs_between(shell->crossing.lower.below, shell->crossing.upper.above);
}

/* Makes the nodes for the point's class of kT. It replaces the levels that `list` has kept. */
static int fs_compress_class(fs_cpu_spectrum *list, const fs_batch *batch, int64_t system,
                             const fs_point *point, fs_compressed_window *compressed) {
  const fs_system *window = fs_select_to_compress(list, batch, system, point, compressed);
  fs_selection *selection = &compressed->selection;
  selection->window.source = FS_KEPT_LEVELS;
  selection->window.likely_mu = fs_vbm_of(&selection->shell);
  selection->smeared = selection->window;

  fs_interval edges = fs_edges_of_filling(&selection->shell);
  if (isnan(edges.least)) {
    const double lowest_mu = fs_swept_range(batch, FS_MU, system).least;
    edges = fs_between(lowest_mu, lowest_mu);
  }

  fs_cpu_spectrum *nodes = &compressed->nodes;
  nodes->spectrum = (fs_spectrum){.team = fs_team_of_one(), .method = &batch->method};
  FS_TRY(fs_reserve_window(nodes, window->length));
  const double coldest = fs_class_range(batch, system, selection->kT_class).least;
  int64_t count = 0;
  if (!selection->window.status && !isnan(edges.least))
    count =
        fs_compress(window, compressed->range, edges, coldest, nodes->window, nodes->window + nodes->room);
  fs_keep_levels(nodes, count);
  nodes->spectrum.kept = (int)count;
  return 0;
}

/* Nodes cannot be counted, so a search on them starts at the undoped filling however far that is from mu. In
 * a metal the series is quicker. It ignores a closed shell, which must therefore change nothing to speak of.
 */
static bool fs_nodes_suit_series(const fs_compressed_window *compressed, const fs_point *point) {
  const fs_method *method = compressed->nodes.spectrum.method;
  const fs_selection *selection = &compressed->selection;
  const fs_interval edges = fs_edges_of_filling(&selection->shell);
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

/* The solver of lists of levels on a CPU. This file is compiled once for each instruction set. */
#include "numerics/solve.h"
#include "cpu/compress.h"
#include "cpu/cpu.h"
#include "cpu/spectrum.h"

/* Compressing costs as much as solving a few points on the window itself. */
enum { LEAST_POINTS_TO_COMPRESS = 32, LEAST_LEVELS_TO_COMPRESS = 512 };

/* The compressed window of one class of kT. What it cannot answer is solved on the window itself. */
typedef struct {
  fs_cpu_spectrum nodes; /* they are its kept levels, and there are none if compressing did not pay */
  fs_selection selection;
} compressed_window;

/* Whether each class of kT has enough points, and has them in a run, to repay compressing its window. */
static bool compression_pays(const fs_batch *batch, const fs_system *system) {
  const fs_axis *kT = &batch->axes[FS_KT];
  const int64_t run = kT->values ? fs_smaller(kT->run, batch->points) : batch->points;
  return batch->method.family == FS_FERMI && system->length >= LEAST_LEVELS_TO_COMPRESS &&
         run >= LEAST_POINTS_TO_COMPRESS;
}

/* For the point's class of kT. It replaces the levels that `list` has kept. */
static int compress(fs_cpu_spectrum *list, const fs_batch *batch, int64_t system, const fs_point *point,
                    compressed_window *compressed) {
  fs_selection *selection = &compressed->selection;

  for (int width = FS_USUAL_WIDTH;;) {
    fs_select_window(&list->spectrum, batch, system, point, width, false, selection);
    const bool smears_all = selection->window.smears_all; /* the nodes must then stand for every level */
    if (!smears_all && fs_select_shell(&list->spectrum, point->electrons, selection)) break;
    width = smears_all ? FS_FULL_WIDTH : width + 1;
  }
  const fs_system *window = selection->window.source == FS_KEPT_LEVELS ? &list->kept : &list->spectrum.system;
  selection->window.source = FS_KEPT_LEVELS;
  selection->smeared = selection->window;

  const fs_crossing *crossing = &selection->shell.crossing;
  fs_interval edges = fs_between(crossing->lower.below, crossing->upper.above);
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
    count = fs_compress(window, edges, coldest, nodes->window, nodes->window + nodes->room);
  fs_keep_levels(nodes, count);
  nodes->spectrum.kept = (int)count;
  return 0;
}

/* The nodes cannot be counted, so the search would start at the undoped filling however far that is from mu.
 * In a metal, a few passes in single precision bring it near. */
static fs_hint estimate_on_nodes(compressed_window *compressed, const fs_point *point) {
  const fs_selection *selection = &compressed->selection;
  const double gap = fs_cbm_of(&selection->shell) - fs_vbm_of(&selection->shell);
  fs_spectrum *nodes = &compressed->nodes.spectrum;
  if (nodes->method->mu_given || !(gap < point->kT)) return fs_no_hint();
  fs_hint hint = {.anchor = fs_vbm_of(&selection->shell), .offset = 0, .is_answer = false};
  return fs_estimate_mu(nodes, &selection->smeared, point, &hint.anchor) == 0 ? hint : fs_no_hint();
}

/* Returns whether the nodes gave the point's results. */
static bool solve_compressed(compressed_window *compressed, const fs_batch *batch, int64_t system,
                             const fs_point *point, int64_t row) {
  if (!compressed->nodes.kept.length) return false;
  fs_spectrum *nodes = &compressed->nodes.spectrum;

  fs_balance balance;
  fs_results results;
  fs_reset_cost(nodes);
  const fs_hint hint = estimate_on_nodes(compressed, point);
  if (fs_solve_on_window(nodes, &compressed->selection, point, &hint, FS_COMPRESSION_NOISE, &balance,
                         &results))
    return false;
  fs_put_results(nodes, batch, system, row, point, results);
  return true;
}

static int solve_system(fs_cpu_spectrum *list, fs_notes *notes, compressed_window *compressed,
                        const fs_batch *batch, int64_t system, fs_stop *stop) {
  FS_TRY(fs_set_cpu_system(list, &batch->method, fs_batch_system(batch, system)));
  const bool compresses = compression_pays(batch, &list->spectrum.system);
  const fs_range points = fs_points_of(batch, system);
  bool follows_on = false;
  compressed->selection.kT_class = FS_NO_KT_CLASS;
  for (int64_t index = points.first; index < points.first + points.count; index++) {
    if (fs_should_stop(stop)) return FERMISOLVE_STOPPED;
    const fs_point point = fs_batch_point(batch, system, (uint32_t)index);
    if (compresses && point.kT > 0) {
      if (compressed->selection.kT_class != fs_kT_class(point.kT)) {
        FS_TRY(compress(list, batch, system, &point, compressed));
        follows_on = false;
      }
      if (solve_compressed(compressed, batch, system, &point, fs_row_of(batch, system, index))) continue;
    }
    fs_solve_point(&list->spectrum, batch, system, (uint32_t)index, follows_on, notes);
    follows_on = true;
  }
  return 0;
}

static int solve_batch(const fs_batch *batch, fs_pool *pool, fs_stop *stop) {
  if (batch->defects.rows) return FS_CPU_DEFECTS(batch, pool, stop);
  if (batch->method.mesh) return FS_CPU_TETRAHEDRA(batch, stop);
  const fs_range systems = fs_systems_of(batch);
  fs_cpu_spectrum list = {.pool = pool};
  fs_notes notes = {0};
  compressed_window compressed = {0};
  int error = 0;
  for (int64_t s = 0; s < systems.count && !error; s++)
    error = solve_system(&list, &notes, &compressed, batch, systems.first + s, stop);
  fs_free_cpu_spectrum(&list);
  fs_free_cpu_spectrum(&compressed.nodes);
  return error;
}

const fs_cpu_solver FS_CPU_SOLVER = {.name = FS_VECTOR_NAME,
                                     .solve = solve_batch,
                                     .transport = FS_CPU_TRANSPORT,
                                     .pull_back = FS_CPU_PULL_BACK,
                                     .walker = &FS_CPU_WALKER};

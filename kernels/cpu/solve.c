/* The solver on a CPU. This file is compiled once for each instruction set. */
#include "cpu/compress.h"
#include "cpu/cpu.h"
#include "cpu/team.h"

#include "numerics/solve.h" /* after the team */

/* Compressing costs as much as solving a few points on the window itself. */
enum { LEAST_POINTS_TO_COMPRESS = 32 };

/* The compressed window of one class of kT. What it cannot answer is solved on the window itself. */
typedef struct {
  fs_team team; /* its kept levels are the nodes, and none if compressing did not pay */
  fs_selection selection;
} compressed;

static int allocate_window(fs_team *team, int64_t room) {
  if (room <= team->room) return 0;
  free(team->window);
  team->room = room;
  team->window = fs_allocate(2 * room, sizeof(double));
  return team->window ? 0 : fs_out_of_memory("the levels near mu");
}

static int compress(fs_team *team, const fs_batch *batch, int64_t system, const fs_point *point,
                    compressed *into) {
  fs_selection *selection = &into->selection;
  fs_outline outline = fs_take_outline(team, &batch->method);
  selection->kT_class = fs_kT_class(point->kT);
  selection->width = 0;
  fs_select_with_shell(team, batch, system, &outline, point->electrons, selection);
  const fs_system *window = selection->window.source == FS_KEPT_LEVELS ? &team->kept : &team->system;
  fs_interval edges = {selection->shell.crossing.lower.below, selection->shell.crossing.upper.above};
  if (isnan(edges.least)) edges.least = edges.most = fs_swept_range(batch, FS_MU, system).least;
  FS_TRY(allocate_window(&into->team, window->length / FS_LANES * FS_LANES + FS_LANES));
  double coldest = fs_class_range(batch, system, selection->kT_class).least, *nodes = into->team.window;
  bool usable = !selection->window.status && !isnan(edges.least);
  fs_keep_levels(&into->team,
                 usable ? fs_compress(window, edges, coldest, nodes, nodes + into->team.room) : 0);
  selection->window.source = FS_KEPT_LEVELS;
  return 0;
}

static bool solve_compressed(compressed *nodes, const fs_batch *batch, int64_t system, const fs_point *point,
                             int64_t row) {
  fs_balance balance;
  return nodes->team.kept.length && fs_solve_on(&nodes->team, batch, system, row, &nodes->selection, point,
                                                FS_COMPRESSION_NOISE, &balance) == FERMISOLVE_STATUS_OK;
}

/* Whether each class of kT has enough points, and has them in a run, to repay compressing its window. */
static bool compression_pays(const fs_batch *batch, const fs_system *system) {
  const fs_axis *kT = &batch->axes[FS_KT];
  const int64_t run = kT->values ? fs_smaller(kT->run, batch->points) : batch->points;
  return batch->method.family == FS_FERMI && system->length >= 512 && run >= LEAST_POINTS_TO_COMPRESS;
}

static int solve_system(fs_team *team, compressed *nodes, const fs_batch *batch, int64_t system,
                        fs_stop *stop) {
  int64_t start = system * batch->points,
          end = fs_smaller(batch->points, batch->first_item + batch->items - start);
  team->system = fs_batch_system(batch, system);
  FS_TRY(allocate_window(team, fs_window_room(team->system.length)));
  if (team->pool && !team->spare && team->system.length >= FS_SHARED_FROM)
    team->spare = fs_allocate((int64_t)FS_SEGMENTS_AT_ONCE * 2 * FS_SEGMENT, sizeof(double));
  fs_selection selection = fs_no_selection();
  nodes->selection.kT_class = selection.kT_class;
  for (int64_t index = fs_larger(0, batch->first_item - start); index < end; index++) {
    if (fs_should_stop(stop)) return FERMISOLVE_STOPPED;
    fs_point point = fs_batch_point(batch, system, (uint32_t)index);
    if (compression_pays(batch, &team->system) && point.kT > 0) {
      if (nodes->selection.kT_class != fs_kT_class(point.kT)) {
        FS_TRY(compress(team, batch, system, &point, nodes));
        selection = fs_no_selection();
      }
      if (solve_compressed(nodes, batch, system, &point, start + index - batch->first_item)) continue;
    }
    fs_solve_point(team, batch, system, (uint32_t)index, &selection);
  }
  return 0;
}

static int solve_batch(const fs_batch *batch, fs_pool *pool, fs_stop *stop) {
  if (batch->defects.rows) return FS_CPU_DEFECTS(batch, pool, stop);
  if (batch->method.mesh) return FS_CPU_TETRAHEDRA(batch, stop);
  fs_team team = {.pool = pool};
  compressed nodes = {0};
  int64_t end = batch->items ? fs_divide_up(batch->first_item + batch->items, batch->points) : 0;
  int error = 0;
  for (int64_t system = batch->first_item / batch->points; system < end && !error; system++)
    error = solve_system(&team, &nodes, batch, system, stop);
  free(team.window);
  free(team.spare);
  free(nodes.team.window);
  return error;
}

const fs_cpu_solver FS_CPU_SOLVER = {FS_VECTOR_NAME, solve_batch};

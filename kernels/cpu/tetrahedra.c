/* The tetrahedron methods on a CPU, one thread for each system. This file is compiled once for each
 * instruction set. */
#include "cpu/compress.h"
#include "cpu/cpu.h"
#include "tetrahedra/part.h"

enum { MOST_NODES = 1 << 16 };

typedef struct {
  double corners[4], size;
} kept_tetrahedron;

typedef struct {
  union {
    fs_mesh_part part;
    fs_system system; /* the part's */
  };
  int passes;

  /* The tetrahedra that reach into `kept_range`, and the count of the others that were walked with them. */
  kept_tetrahedron *kept;
  int64_t kept_count, room;
  fs_interval kept_range;
  double others[FS_MESH_SUMS];
  bool keeping, overflowed;

  /* The Chebyshev nodes that stand in for the quadrature's, or none. The last is for flat tetrahedra at the
   * cut. */
  fs_panels panels;
  double *nodes; /* [2][MOST_NODES + 1] */
  int64_t node_count;
  double weight_at_cut;
} fs_team;

FS_INLINE void fs_team_join(const fs_team *team, const double *sums, int count, int minima) {
  (void)team, (void)sums, (void)count, (void)minima;
}

FS_INLINE void fs_team_add(const fs_team *team, void *address, int64_t amount) {
  *(double *)address = fs_from_bits(fs_bits(*(double *)address) + (uint64_t)amount), (void)team;
}

FS_INLINE bool fs_team_keep(fs_team *team, const double *e, double size) {
  team->overflowed |= team->keeping && team->kept_count == team->room;
  if (!team->keeping || team->overflowed) return false;
  team->kept[team->kept_count++] = (kept_tetrahedron){{e[0], e[1], e[2], e[3]}, size};
  return true;
}

FS_INLINE void fs_team_take_node(fs_team *team, double level, double weight) {
  if (level == team->panels.edges.least && level == team->panels.edges.most)
    team->weight_at_cut += weight;
  else
    fs_add_to_panels(&team->panels, level, weight);
}

#include "tetrahedra/passes.h"

static void fs_team_forget(fs_team *team) {
  team->kept_range = (fs_interval){FS_INFINITY, -FS_INFINITY};
}

/* Leaves the request's range at that of the rows which the sums cover. */
static void fs_team_count(fs_team *team, fs_request *request, double *sums) {
  const bool wide = request->low < request->high;
  if (!(request->pivot >= team->kept_range.least && request->pivot <= team->kept_range.most) ||
      request->source != FS_KEPT_LEVELS) {
    double others[FS_MESH_SUMS]; /* local, so that they stay in registers */
    for (int k = 0; k < FS_MESH_SUMS; k++) others[k] = k < FS_MESH_MINIMA ? FS_INFINITY : 0.0;
    team->kept_count = 0;
    team->keeping = wide && request->source == FS_KEPT_LEVELS;
    team->overflowed = false;
    team->kept_range = (fs_interval){request->low, request->high};
    fs_pass_over_mesh(team, FS_PASS_COUNT, NULL, request, team->kept_range, others);
    memcpy(team->others, others, sizeof others);
  }
  request->low = team->kept_range.least;
  request->high = team->kept_range.most;
  memcpy(sums, team->others, sizeof team->others);
  for (const kept_tetrahedron *t = team->kept; t < team->kept + team->kept_count; t++)
    fs_count_tetrahedron(team->part.mesh->bloechl, request->pivot, t->corners, t->size, sums);
  if (!team->keeping || team->overflowed) fs_team_forget(team);
}

static bool fs_team_shortens(const fs_team *team) {
  return (void)team, true;
}

static bool shorten(fs_team *team, const fs_method *method, double below, double above, bool wanted) {
  const fs_quadrature *rule = &team->part.rule;
  fs_interval edges = {fs_is_finite(below) ? below : rule->cut, fs_is_finite(above) ? above : rule->cut};
  team->node_count = 0;
  if (!wanted || !fs_lay_panels(&team->panels, edges, rule->window, rule->step / 3, MOST_NODES)) return false;
  team->weight_at_cut = 0;
  fs_pass_over_mesh(team, FS_PASS_SELECT, method, NULL, rule->window, NULL);
  team->node_count = fs_panel_nodes(&team->panels, 1, team->nodes, team->nodes + MOST_NODES + 1);
  team->nodes[team->node_count] = rule->cut;
  team->nodes[MOST_NODES + 1 + team->node_count++] = team->weight_at_cut;
  free(team->panels.panels);
  return true;
}

FS_INLINE void run_pass(fs_team *team, const fs_method *method, fs_pass pass, const fs_request *request,
                        double *totals) {
  double sums[FS_MAX_SUMS * FS_LANES] = {0};
  if (pass != FS_PASS_TAILS && pass != FS_PASS_OBSERVE) return;
  if (!team->node_count) fs_pass_over_mesh(team, pass, method, request, team->part.rule.window, sums);
  const double *e = team->nodes, *w = e + MOST_NODES + 1;
  for (int64_t i = 0; i < team->node_count; i += FS_LANES) {
#pragma omp simd
    for (int lane = 0; lane < FS_LANES; lane++)
      fs_smear_node(pass, method, request, e[i + lane], i + lane < team->node_count ? w[i + lane] : 0.0,
                    sums + lane);
  }
  for (int k = 0; k < fs_pass_sums(pass); k++) {
    totals[k] = 0;
    for (int lane = 0; lane < FS_LANES; lane++) totals[k] += (&FS_LANE(k))[lane];
  }
}

#define FS_RUN_PASS(team, method, pass, family, request, sums) run_pass(team, method, pass, request, sums)
#define fs_team_shorten(team, method, neutral, wanted)                                                       \
  shorten(team, method, (neutral)->below, (neutral)->above, wanted)
#define fs_team_writes(team) ((void)(team), true)
/* The steps that select from a list of levels come with the headers, and are not called. */
#define fs_team_samples(team) ((void)(team), false)
#define fs_team_bins(team) ((void)(team), 3)
#include "tetrahedra/solve.h"

int FS_CPU_TETRAHEDRA(const fs_batch *batch, fs_stop *stop) {
  const fs_mesh *mesh = batch->method.mesh;
  fs_team team = {.part = {.mesh = mesh,
                           .bands = (int)(fs_levels_of(batch, batch->first_item / batch->points).count /
                                          mesh->spins / mesh->kpoints),
                           .stride = 1},
                  .room = batch->length / 2 + 4096};
  fs_mesh_selection selection = {0};
  team.part.ranges = fs_allocate((int64_t)mesh->spins * team.part.bands, sizeof(fs_band));
  team.kept = fs_allocate(team.room, sizeof *team.kept);
  team.nodes = calloc((size_t)2 * (MOST_NODES + FS_LANES), sizeof(double));
  int error = team.part.ranges && team.kept && team.nodes ? 0 : fs_out_of_memory("the tetrahedra near mu");
  for (int64_t item = batch->first_item; item < batch->first_item + batch->items && !error; item++) {
    if (item % batch->points == 0) selection = (fs_mesh_selection){0};
    team.part.system = fs_batch_system(batch, item / batch->points);
    fs_solve_mesh_point(&team, batch, item / batch->points, (uint32_t)(item % batch->points), &selection);
    if (fs_should_stop(stop)) error = FERMISOLVE_STOPPED;
  }
  free(team.part.ranges);
  free(team.kept);
  free(team.nodes);
  return error;
}

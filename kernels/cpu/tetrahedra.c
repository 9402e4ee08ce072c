/* The tetrahedron methods on a CPU, one thread for each system. This file is compiled once for each
 * instruction set.
 *
 * A quadrature has many nodes, and a search reads them several times. So the CPU first compresses them, once
 * for each class of kT, and walks the mesh itself only for a point that the compressed nodes cannot answer.
 */
#include "cpu/cpu.h"
#include "cpu/panels.h"
#include "tetrahedra/solve.h"

enum { MOST_NODES = 1 << 16, NODE_ROOM = MOST_NODES + FS_LANES };

typedef struct {
  fs_node_spectrum nodes;

  int kT_class;             /* of the compressed nodes */
  fs_window window;         /* theirs */
  double *levels, *weights; /* [NODE_ROOM] */
  int64_t count;            /* 0 if they did not fit */
  bool in_use;              /* the passes read them, and do not walk the mesh */
} cpu_mesh;

static double weight_or_padding(const cpu_mesh *mesh, int64_t index) {
  return index < mesh->count ? mesh->weights[index] : 0.0;
}

static void add_up_lanes(const double *lanes, int count, double *sums) {
  for (int k = 0; k < count; k++) {
    sums[k] = 0;
    for (int lane = 0; lane < FS_LANES; lane++) sums[k] += lanes[k * FS_LANES + lane];
  }
}

FS_STEP void fs_run_tails(fs_spectrum *spectrum, int source, const fs_tails_pass *pass, double *sums) {
  cpu_mesh *mesh = (cpu_mesh *)spectrum;
  assert(source == FS_KEPT_LEVELS);
  (void)source;
  if (!mesh->in_use) {
    fs_walk_for_tails(&mesh->nodes, pass, sums);
    return;
  }
  double lanes[FS_TAILS_SUMS * FS_LANES] = {0};
  for (int64_t start = 0; start < mesh->count; start += FS_LANES) {
    FS_SIMD
    for (int lane = 0; lane < FS_LANES; lane++)
      fs_add_to_tails(FS_FERMI, NULL, pass, mesh->levels[start + lane], weight_or_padding(mesh, start + lane),
                      lanes + lane);
  }
  add_up_lanes(lanes, FS_TAILS_SUMS, sums);
}

FS_STEP void fs_run_observe(fs_spectrum *spectrum, int source, const fs_observe_pass *pass, double *sums) {
  cpu_mesh *mesh = (cpu_mesh *)spectrum;
  assert(source == FS_KEPT_LEVELS);
  (void)source;
  if (!mesh->in_use) {
    fs_walk_to_observe(&mesh->nodes, pass, sums);
    return;
  }
  double lanes[FS_OBSERVE_SUMS * FS_LANES] = {0};
  for (int64_t start = 0; start < mesh->count; start += FS_LANES) {
    FS_SIMD
    for (int lane = 0; lane < FS_LANES; lane++)
      fs_add_to_observation(FS_FERMI, NULL, pass, mesh->levels[start + lane],
                            weight_or_padding(mesh, start + lane), lanes + lane);
  }
  add_up_lanes(lanes, FS_OBSERVE_SUMS, sums);
}

/* The pass that gathers a quadrature's nodes in panels. */
typedef struct {
  fs_quadrature rule;
  fs_panels panels;
  double weight_at_pivot; /* of flat tetrahedra at a metal's Fermi level, which belong to neither side */
} compression;

FS_INLINE void add_node_to_panels(double level, double weight, void *context) {
  compression *pass = context;
  if (level == pass->panels.edges.least && level == pass->panels.edges.most)
    pass->weight_at_pivot += weight;
  else
    fs_add_to_panels(&pass->panels, level, weight);
}

FS_INLINE void visit_to_compress(const fs_mesh_spectrum *on_mesh, const fs_tetrahedron *tetrahedron,
                                 void *pass) {
  fs_visit_nodes(on_mesh, tetrahedron, &((compression *)pass)->rule, add_node_to_panels, pass);
}

/* Compresses the nodes of the spectrum's rule, if they fit. */
static void compress(cpu_mesh *mesh, const fs_filling *neutral) {
  compression pass = {.rule = mesh->nodes.rule};
  const double pivot = pass.rule.pivot;
  const fs_interval edges =
      fs_between(fs_finite_or(neutral->below, pivot), fs_finite_or(neutral->above, pivot));
  mesh->count = 0;
  if (!fs_lay_panels(&pass.panels, edges, pass.rule.window, pass.rule.longest / FS_PIECE_KT, MOST_NODES))
    return;
  fs_walk_mesh(&mesh->nodes.on_mesh, pass.rule.window, false, visit_to_compress, &pass);
  fs_note_pass(&mesh->nodes.on_mesh.spectrum, FS_EVERY_LEVEL, false);
  mesh->count = fs_panel_nodes(&pass.panels, 1, mesh->levels, mesh->weights);
  mesh->levels[mesh->count] = pivot;
  mesh->weights[mesh->count] = pass.weight_at_pivot;
  mesh->count++;
  free(pass.panels.panels);
}

/* Where that excess puts mu at kT = 0, as far as the levels go. */
static double finite_mu_at(fs_node_spectrum *nodes, const fs_filling *neutral, double electrons,
                           double excess) {
  const double room = nodes->on_mesh.mesh->unit * fs_mesh_states(&nodes->on_mesh) - electrons;
  fs_filling doped;
  fs_dope_mesh(&nodes->on_mesh, nodes->kept, neutral, fs_clamp(excess, -electrons, room), &doped);
  return fs_finite_or(doped.mu, doped.mu > 0 ? doped.below : doped.above);
}

/* Where mu may lie over all of a system's points. */
static fs_interval swept_mu(fs_node_spectrum *nodes, const fs_batch *batch, int64_t system,
                            const fs_filling *neutral) {
  if (batch->method.mu_given) return fs_swept_range(batch, FS_MU, system);
  const fs_interval excess = fs_swept_range(batch, FS_EXCESS, system);
  const double electrons = fs_input_at(batch, FS_ELECTRONS, system);
  const double least = finite_mu_at(nodes, neutral, electrons, excess.least);
  const double most = finite_mu_at(nodes, neutral, electrons, excess.most);
  return fs_between(least, most);
}

/* An fs_warm_shortcut. */
static int solve_compressed(fs_node_spectrum *nodes, const fs_batch *batch, int64_t system,
                            const fs_filling *neutral, const fs_point *point, fs_balance *balance,
                            fs_results *results) {
  cpu_mesh *mesh = (cpu_mesh *)nodes;
  if (mesh->kT_class != fs_kT_class(point->kT)) {
    mesh->kT_class = fs_kT_class(point->kT);
    nodes->rule = fs_quadrature_for(neutral, swept_mu(nodes, batch, system, neutral),
                                    fs_class_range(batch, system, mesh->kT_class), FS_USUAL_WIDTH);
    mesh->window = fs_window_of_nodes(nodes, FS_USUAL_WIDTH);
    compress(mesh, neutral);
  }
  if (!mesh->count) return FS_TOO_NARROW;

  double start = neutral->mu;
  if (point->excess > 0) start = neutral->above;
  if (point->excess < 0) start = neutral->below;
  if (batch->method.mu_given) start = point->mu;
  mesh->in_use = true;
  const int status =
      fs_solve_on_nodes(&nodes->on_mesh, &mesh->window, neutral, point, start, balance, results);
  mesh->in_use = false;
  return status;
}

static int solve_system(cpu_mesh *mesh, const fs_batch *batch, int64_t system, fs_stop *stop) {
  const fs_range points = fs_points_of(batch, system);
  fs_mesh_state state = {.surveyed = false};
  mesh->nodes.on_mesh.spectrum.system = fs_batch_system(batch, system);
  mesh->kT_class = FS_NO_KT_CLASS;
  for (int64_t point = points.first; point < points.first + points.count; point++) {
    if (fs_should_stop(stop)) return FERMISOLVE_STOPPED;
    fs_solve_mesh_point(&mesh->nodes, batch, system, (uint32_t)point, &state, solve_compressed);
  }
  return 0;
}

int FS_CPU_TETRAHEDRA(const fs_batch *batch, fs_stop *stop) {
  const fs_range systems = fs_systems_of(batch);
  const int64_t rows = fs_levels_of(batch, systems.first).count / batch->method.mesh->kpoints;
  fs_kept_tetrahedra kept = {.room = batch->length / 2 + 4096, .range = fs_nowhere()};
  kept.list = fs_allocate(kept.room, sizeof *kept.list);
  const fs_mesh_spectrum on_mesh = {.spectrum = {.team = fs_team_of_one(), .method = &batch->method},
                                    .mesh = batch->method.mesh,
                                    .rows = fs_allocate(rows, sizeof(fs_band)),
                                    .bands = (int)rows / batch->method.mesh->spins};
  cpu_mesh mesh = {.nodes = {.on_mesh = on_mesh, .kept = &kept},
                   .levels = calloc(NODE_ROOM, sizeof(double)),
                   .weights = calloc(NODE_ROOM, sizeof(double))};
  int error = 0;
  if (!on_mesh.rows || !kept.list || !mesh.levels || !mesh.weights)
    error = fs_out_of_memory("the tetrahedra near mu");
  for (int64_t s = 0; s < systems.count && !error; s++)
    error = solve_system(&mesh, batch, systems.first + s, stop);
  free(on_mesh.rows);
  free(kept.list);
  free(mesh.levels);
  free(mesh.weights);
  return error;
}

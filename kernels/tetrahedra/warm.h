/* A mesh at kT > 0. Its quadrature's nodes take the search and the observing of any other spectrum. */
#ifndef FS_TETRAHEDRA_WARM_H
#define FS_TETRAHEDRA_WARM_H

#include "numerics/observe.h"
#include "tetrahedra/filling.h"
#include "tetrahedra/nodes.h"

/* A mesh whose kept levels are the nodes of a rule. */
typedef struct {
  fs_mesh_spectrum on_mesh;
  fs_quadrature rule;
  fs_kept_tetrahedra *kept; /* or NULL */
} fs_node_spectrum;

typedef struct {
  fs_quadrature rule;
  fs_tails_pass arguments;
  double sums[FS_TAILS_SUMS * FS_LANES];
} fs_tails_of_nodes;

FS_INLINE void fs_add_node_to_tails(double level, double weight, void *context) {
  fs_tails_of_nodes *pass = (fs_tails_of_nodes *)context;
  fs_add_to_tails(FS_FERMI, NULL, &pass->arguments, level, weight, pass->sums);
}

FS_INLINE void fs_visit_for_tails(const fs_mesh_spectrum *on_mesh, const fs_tetrahedron *tetrahedron,
                                  void *pass) {
  fs_visit_nodes(on_mesh, tetrahedron, &((fs_tails_of_nodes *)pass)->rule, fs_add_node_to_tails, pass);
}

/* fs_run_tails, by a walk. */
FS_COLD void fs_walk_for_tails(fs_node_spectrum *nodes, const fs_tails_pass *arguments, double *sums) {
  const fs_mesh_spectrum on_mesh = nodes->on_mesh; /* a copy stays in registers, as the pass does */
  fs_tails_of_nodes pass = {.rule = nodes->rule, .arguments = *arguments};
  fs_walk_mesh(&on_mesh, pass.rule.window, false, fs_visit_for_tails, &pass);
  FS_UNROLL
  for (int k = 0; k < FS_TAILS_SUMS; k++) sums[k] = pass.FS_SUM(k);
  fs_team_join(&on_mesh.spectrum.team, sums, FS_TAILS_SUMS, 0);
  fs_note_pass(&nodes->on_mesh.spectrum, FS_EVERY_LEVEL, false);
}

typedef struct {
  fs_quadrature rule;
  fs_observe_pass arguments;
  double sums[FS_OBSERVE_SUMS * FS_LANES];
} fs_observation_of_nodes;

FS_INLINE void fs_add_node_to_observation(double level, double weight, void *context) {
  fs_observation_of_nodes *pass = (fs_observation_of_nodes *)context;
  fs_add_to_observation(FS_FERMI, NULL, &pass->arguments, level, weight, pass->sums);
}

FS_INLINE void fs_visit_to_observe(const fs_mesh_spectrum *on_mesh, const fs_tetrahedron *tetrahedron,
                                   void *pass) {
  fs_visit_nodes(on_mesh, tetrahedron, &((fs_observation_of_nodes *)pass)->rule, fs_add_node_to_observation,
                 pass);
}

/* fs_run_observe, by a walk. */
FS_COLD void fs_walk_to_observe(fs_node_spectrum *nodes, const fs_observe_pass *arguments, double *sums) {
  const fs_mesh_spectrum on_mesh = nodes->on_mesh;
  fs_observation_of_nodes pass = {.rule = nodes->rule, .arguments = *arguments};
  fs_walk_mesh(&on_mesh, pass.rule.window, false, fs_visit_to_observe, &pass);
  FS_UNROLL
  for (int k = 0; k < FS_OBSERVE_SUMS; k++) sums[k] = pass.FS_SUM(k);
  fs_team_join(&on_mesh.spectrum.team, sums, FS_OBSERVE_SUMS, 0);
  fs_note_pass(&nodes->on_mesh.spectrum, FS_EVERY_LEVEL, false);
}

/* In kT. At the full width every tail has underflowed, however heavy. */
FS_INLINE double fs_reach_on_mesh(int width) {
  switch (width) {
  case FS_USUAL_WIDTH: return 50;
  case FS_TRIPLE_WIDTH: return 150;
  default: return 1500;
  }
}

/* A rule for those values of mu and kT. Its window reaches past them, and past the neutral band edges.
 * Between the edges and a mu that is deep in a band, the occupations are saturated. */
FS_INLINE fs_quadrature fs_quadrature_for(const fs_filling *neutral, fs_interval mu, fs_interval kT,
                                          int width) {
  const double reach = kT.most * fs_reach_on_mesh(width);
  fs_interval edges =
      fs_between(fs_finite_or(neutral->below, neutral->above), fs_finite_or(neutral->above, neutral->below));
  if (isnan(edges.least)) edges = mu;
  fs_quadrature rule;
  rule.window = fs_between(fs_min(edges.least, mu.least) - reach, fs_max(edges.most, mu.most) + reach);
  rule.saturated = fs_between(fs_min(edges.most, mu.most) + reach, fs_max(edges.least, mu.least) - reach);
  rule.longest = FS_PIECE_KT * kT.least;
  rule.pivot = edges.most;
  return rule;
}

/* The window of the spectrum's rule, which has that width. It takes one count. */
FS_STEP fs_window fs_window_of_nodes(fs_node_spectrum *nodes, int width) {
  const fs_mesh *mesh = nodes->on_mesh.mesh;
  double sums[FS_MESH_SUMS];
  fs_forget_tetrahedra(nodes->kept);
  fs_count_on_mesh(&nodes->on_mesh, nodes->kept, nodes->rule.window.least, 0, sums);
  fs_window window = fs_whole_system();
  window.source = FS_KEPT_LEVELS;
  if (width != FS_FULL_WIDTH) window.edges = nodes->rule.window;
  window.below_high = mesh->unit * ((sums[FS_MESH_FULL] + sums[FS_MESH_WHOLE]) + sums[FS_MESH_PART]);
  window.below_energy = mesh->unit * sums[FS_MESH_ENERGY];
  window.total_high = mesh->unit * mesh->total * mesh->spins * nodes->on_mesh.bands;
  return window;
}

/* The neutral filling as a shell. Its splits lie either side of any flat tetrahedra at mu, and are counted
 * from the neutral count itself. Without such, the upper one has any positive surplus. */
FS_INLINE fs_shell fs_shell_of_filling(const fs_mesh *mesh, const fs_filling *neutral,
                                       const fs_point *point) {
  const bool in_gap = neutral->below < neutral->above;
  const double jump = mesh->unit * neutral->sums[FS_MESH_JUMP];
  const double taken = in_gap ? 0.0 : jump * fs_occupancy_at_jump(neutral).filled;
  const fs_split split = {
      .below = neutral->below, .above = neutral->above, .high = point->electrons, .low = -taken};
  fs_shell shell = {.crossing = {.lower = split, .upper = split}, .closed = fs_everywhere()};
  shell.crossing.upper.low = jump > 0 ? jump - taken : 1.0;
  return shell;
}

/* Searches from `start`, unless mu is given, and observes. Returns a status or FS_TOO_NARROW. */
FS_STEP int fs_solve_on_nodes(fs_mesh_spectrum *on_mesh, const fs_window *window, const fs_filling *neutral,
                              const fs_point *point, double start, fs_balance *balance, fs_results *results) {
  fs_spectrum *spectrum = &on_mesh->spectrum;
  const fs_shell shell = fs_shell_of_filling(on_mesh->mesh, neutral, point);
  *balance = fs_balance_at_mu(start);
  if (!isnan(point->electrons)) {
    balance->below = neutral->below;
    balance->above = neutral->above;
    balance->surplus = shell.crossing.lower.low - point->excess;
  }
  if (!spectrum->method->mu_given) FS_TRY(fs_solve_balance(spectrum, window, point, 0, balance));
  return fs_observe(spectrum, window, &shell, point, balance, results) ? FERMISOLVE_STATUS_OK : FS_TOO_NARROW;
}

/* Solves one point on ever wider windows around its filling at kT = 0. Returns the status. */
FS_STEP int fs_solve_warm(fs_node_spectrum *nodes, const fs_filling *neutral, const fs_point *point,
                          fs_balance *balance, fs_results *results) {
  double start = point->mu;
  if (!nodes->on_mesh.spectrum.method->mu_given) {
    fs_filling doped;
    if (!fs_dope_mesh(&nodes->on_mesh, nodes->kept, neutral, point->excess, &doped))
      return FERMISOLVE_STATUS_NOT_CONVERGED;
    start = doped.mu;
  }
  for (int width = FS_USUAL_WIDTH; width <= FS_FULL_WIDTH; width++) {
    nodes->rule =
        fs_quadrature_for(neutral, fs_between(start, start), fs_between(point->kT, point->kT), width);
    const fs_window window = fs_window_of_nodes(nodes, width);
    const int status = fs_solve_on_nodes(&nodes->on_mesh, &window, neutral, point, start, balance, results);
    if (status != FS_TOO_NARROW) return status;
  }
  return FERMISOLVE_STATUS_NOT_CONVERGED;
}

#endif

/* One system on a mesh at one point. It first fills `electrons` at kT = 0, which gives the band edges. A cold
 * point then adds its excess in the same way, and a warm one is solved on the nodes of a quadrature. */
#ifndef FS_TETRAHEDRA_SOLVE_H
#define FS_TETRAHEDRA_SOLVE_H

#include "numerics/point.h"
#include "tetrahedra/occupations.h"
#include "tetrahedra/warm.h"

/* What a team keeps between the points of one system. It starts zeroed. */
typedef struct {
  bool surveyed, finite; /* the second says that every level is */
  bool filled;
  fs_filling neutral; /* NaN if the electrons are not given */
} fs_mesh_state;

/* A backend's cheaper way to try a warm point first. It returns a status, or FS_TOO_NARROW to decline. */
typedef int (*fs_warm_shortcut)(fs_node_spectrum *nodes, const fs_batch *batch, int64_t system,
                                const fs_filling *neutral, const fs_point *point, fs_balance *balance,
                                fs_results *results);

/* The states in all rows, in the count's unit. */
FS_INLINE double fs_mesh_states(const fs_mesh_spectrum *on_mesh) {
  return on_mesh->mesh->total * on_mesh->mesh->spins * on_mesh->bands;
}

FS_INLINE double fs_largest_level(const fs_mesh_spectrum *on_mesh) {
  double largest = 0;
  for (int row = 0; row < fs_row_count(on_mesh); row++)
    largest = fs_max(largest, fs_max(-on_mesh->rows[row].least, on_mesh->rows[row].most));
  return largest;
}

/* Returns whether the search converged. */
FS_STEP bool fs_fill_neutral(fs_node_spectrum *nodes, double electrons, fs_filling *neutral) {
  fs_mesh_spectrum *on_mesh = &nodes->on_mesh;
  neutral->mu = FS_NAN;
  neutral->below = FS_NAN;
  neutral->above = FS_NAN;
  neutral->base = fs_min(fs_mesh_states(on_mesh), electrons / on_mesh->mesh->unit); /* a NaN stays */
  neutral->extra = 0;
  if (isnan(electrons)) return true;

  /* The division has rounded the count, so some slack is needed even with no tolerance. */
  const double slack = fs_max(on_mesh->spectrum.method->tolerance, 2 * DBL_EPSILON) * neutral->base;
  neutral->mu = fs_first_guess(on_mesh, neutral->base);
  return fs_fill_mesh(on_mesh, nodes->kept, slack, neutral);
}

/* The status that a point earns before its own search. The first point that passes fills the state. */
FS_STEP int fs_classify_on_mesh(fs_node_spectrum *nodes, const fs_point *point, fs_mesh_state *state) {
  const fs_mesh_spectrum *on_mesh = &nodes->on_mesh;
  if (!state->surveyed) state->finite = fs_survey_rows(on_mesh);
  state->surveyed = true;
  fs_window whole = fs_whole_system();
  whole.status = state->finite ? FERMISOLVE_STATUS_OK : FERMISOLVE_STATUS_BAD_LEVEL;
  whole.total_high = on_mesh->mesh->unit * fs_mesh_states(on_mesh);
  const int status = fs_classify(on_mesh->spectrum.method, &whole, point);
  if (!fs_is_solved(status) || state->filled) return status;
  state->filled = fs_fill_neutral(nodes, point->electrons, &state->neutral);
  return state->filled ? status : FERMISOLVE_STATUS_NOT_CONVERGED;
}

/* The results of a filling, in which flat tetrahedra at mu have that occupancy. */
FS_INLINE void fs_observe_cold(const fs_mesh_spectrum *on_mesh, const fs_point *point,
                               const fs_filling *neutral, const fs_filling *filling, fs_occupancy at_mu,
                               fs_results *results) {
  const bool mu_given = on_mesh->spectrum.method->mu_given;
  const double unit = on_mesh->mesh->unit;
  const double *sums = filling->sums;
  const double flat = sums[FS_MESH_JUMP] * at_mu.filled;
  const double flat_energy = flat > 0 ? flat * filling->mu : 0.0; /* mu may be infinite */
  const double count_error = unit * (fs_filling_error(filling) + flat);
  const double excess = mu_given ? count_error : point->excess;
  double *of = results->of;
  of[FS_RESULT_MU] = filling->mu;
  of[FS_RESULT_ENERGY] = unit * (sums[FS_MESH_ENERGY] + sums[FS_MESH_BLOECHL] + flat_energy);
  of[FS_RESULT_ENTROPY] = 0;
  of[FS_RESULT_FREE_ENERGY] = of[FS_RESULT_ENERGY];
  of[FS_RESULT_RESIDUAL] = mu_given ? 0.0 : count_error;
  if (mu_given) {
    of[FS_RESULT_ELECTRONS] = unit * ((sums[FS_MESH_FULL] + sums[FS_MESH_WHOLE] + flat) + sums[FS_MESH_PART]);
    of[FS_RESULT_EXCESS] = excess;
    of[FS_RESULT_GRAND_POTENTIAL] = of[FS_RESULT_ENERGY] - filling->mu * of[FS_RESULT_ELECTRONS];
  }
  of[FS_RESULT_DN_DMU] = flat > 0 && at_mu.vacant > 0 ? FS_INFINITY : unit * sums[FS_MESH_DENSITY];
  of[FS_RESULT_HEAT_CAPACITY] = 0;
  of[FS_RESULT_VBM] = neutral->below;
  of[FS_RESULT_CBM] = neutral->above;
  of[FS_RESULT_N] = fs_max(0, excess);
  of[FS_RESULT_P] = fs_max(0, -excess);
}

/* Solves a point of that status at kT = 0, and returns its final status. */
FS_STEP int fs_solve_cold(fs_node_spectrum *nodes, const fs_filling *neutral, const fs_point *point,
                          int status, fs_balance *balance, fs_results *results) {
  fs_mesh_spectrum *on_mesh = &nodes->on_mesh;
  fs_filling filling = *neutral;
  fs_occupancy at_mu = fs_occupancy_of(0.5, 0.5);
  if (status == FERMISOLVE_STATUS_OK && !on_mesh->spectrum.method->mu_given) {
    if (!fs_dope_mesh(on_mesh, nodes->kept, neutral, point->excess, &filling))
      return FERMISOLVE_STATUS_NOT_CONVERGED;
    at_mu = fs_occupancy_at_jump(&filling);
  } else {
    filling.mu = fs_mu_without_search(point, status);
    if (status == FERMISOLVE_STATUS_EMPTY) filling.base = 0;
    if (status == FERMISOLVE_STATUS_FULL) filling.base = fs_mesh_states(on_mesh);
    fs_forget_tetrahedra(nodes->kept);
    fs_count_on_mesh(on_mesh, nodes->kept, filling.mu, 0, filling.sums);
  }
  *balance = fs_balance_at_mu(filling.mu);
  balance->at_anchor = at_mu;
  fs_observe_cold(on_mesh, point, neutral, &filling, at_mu, results);
  return status;
}

/* Solves point number `index` of the spectrum, which is that of the batch's `system`. `shortcut` may be NULL.
 */
FS_STEP void fs_solve_mesh_point(fs_node_spectrum *nodes, const fs_batch *batch, int64_t system,
                                 uint32_t index, fs_mesh_state *state, fs_warm_shortcut shortcut) {
  fs_mesh_spectrum *on_mesh = &nodes->on_mesh;
  const fs_mesh *mesh = on_mesh->mesh;
  const fs_filling *neutral = &state->neutral;
  const fs_point point = fs_batch_point(batch, system, index);
  fs_reset_cost(&on_mesh->spectrum);
  int status = fs_classify_on_mesh(nodes, &point, state);
  const bool warm = status == FERMISOLVE_STATUS_OK && fs_is_warm(point.kT, fs_largest_level(on_mesh));

  fs_results results = fs_blank_results(status);
  fs_balance balance = fs_balance_at_mu(FS_NAN);
  if (warm) {
    status = shortcut ? shortcut(nodes, batch, system, neutral, &point, &balance, &results) : FS_TOO_NARROW;
    if (status == FS_TOO_NARROW) status = fs_solve_warm(nodes, neutral, &point, &balance, &results);
  } else if (fs_is_solved(status)) {
    status = fs_solve_cold(nodes, neutral, &point, status, &balance, &results);
  }

  results.of[FS_RESULT_EDGE_SHIFT] = 0;
  if (!fs_is_solved(status)) {
    results = fs_blank_results(status);
    balance.anchor = FS_NAN;
  } else if (fs_is_fitted(mesh)) {
    results.of[FS_RESULT_EDGE_SHIFT] =
        fs_edge_shift_of_fit(on_mesh->rows, mesh->spins, on_mesh->bands, neutral->base / mesh->total,
                             neutral->below, neutral->above);
  }
  fs_put_results(&on_mesh->spectrum, batch, system, fs_row_of(batch, system, index), &point, results);
  if (on_mesh->spectrum.system.occupations)
    fs_occupy_mesh(on_mesh, balance.anchor, balance.offset, warm ? point.kT : 0.0, balance.at_anchor.filled);
}

#endif

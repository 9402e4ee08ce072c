/* An error has two parts, and the solver itself finds both, so that they hold for any method, count or
 * defects. The *sum's* is how far the results moved from the mesh before. The *fit's* is how far they move
 * when every level rises by its doubt. */
#include "bands/converge.h"
#include "bands/moves.h"
#include "numerics/publish.h"

/* Each mesh has this many times the divisions of the one before, and so about 3 times the points. */
#define GROWTH 1.45

/* An automatic mesh stays within this many irreducible levels, which take 128 MiB with their weights. A
 * Hamiltonian has no symmetry to save on, and gets more where the smearing lets it be streamed. */
#define MOST_AUTOMATIC_LEVELS 0x1p23
#define MOST_AUTOMATIC_EIGENVALUES 0x1p26

/* The move of a tensor at which a mesh is converged, and the error that earns a warning. */
#define CONVERGED_FRACTION 0.01
#define TOLERABLE_FRACTION 0.2

typedef struct {
  fs_dense_spectrum *dense;
  fs_level_list sloped;
  const fs_batch *system;
  const fs_table *results;
  fs_table other;  /* of another mesh, or of other levels */
  fs_move *errors; /* of each item */
  double tolerance;
} convergence;

fs_columns fs_columns_to_converge(const fs_batch *whole, fs_columns wanted) {
  wanted.plain |=
      fs_column_bit(FS_RESULT_MU) | fs_column_bit(FS_RESULT_STATUS) | fs_column_bit(FS_RESULT_WARNINGS);
  if (whole->method.mu_given)
    wanted.plain |= fs_column_bit(FS_RESULT_ELECTRONS) | fs_column_bit(FS_RESULT_EXCESS) |
                    fs_column_bit(FS_RESULT_DN_DMU);
  wanted.entries[FS_MESH_ERROR] = 1;
  wanted.entries[FS_MESH_USED] = 3;
  if (!whole->transport.is_asked) return wanted;
  wanted.plain |= fs_column_bit(FS_RESULT_N) | fs_column_bit(FS_RESULT_P) | fs_column_bit(FS_RESULT_VBM) |
                  fs_column_bit(FS_RESULT_CBM);
  wanted.entries[FS_SEEBECK_ERROR] = 1;
  wanted.entries[FS_SIGMA_ERROR] = 1;
  for (int tensor = FS_SIGMA_TAU; tensor <= FS_KAPPA_TAU; tensor++) wanted.entries[tensor] = 9;
  return wanted;
}

/* Adds each item's move to its error. Returns whether all of the moves are small enough. */
static bool add_moves(const convergence *state) {
  bool are_small = true;
  for (int64_t row = 0; row < state->system->items; row++) {
    const fs_move move = fs_move_between(state->system, state->results, &state->other, row);
    fs_move *error = &state->errors[row];
    error->mu += move.mu;
    error->seebeck += move.seebeck;
    error->seebeck_fraction += move.seebeck_fraction;
    error->sigma += move.sigma;
    are_small &= move.mu < state->tolerance;
    are_small &= fmax(move.seebeck_fraction, fmax(move.sigma, move.kappa)) < CONVERGED_FRACTION;
  }
  return are_small;
}

static int solve_into(convergence *state, const fs_table *table) {
  FS_TRY(fs_solve_dense(state->dense, table));
  if (!state->system->transport.is_asked) return 0;
  return fs_add_transport(state->dense, table, table != state->results, &state->sloped);
}

static int solve_on(convergence *state, const int64_t *divisions, const fs_table *table) {
  FS_TRY(fs_make_dense(state->dense, divisions, false));
  return solve_into(state, table);
}

/* Solves into the results, and sets the errors to the moves from the other table. */
static int solve_and_compare(convergence *state, const int64_t *divisions, bool *converged) {
  FS_TRY(solve_on(state, divisions, state->results));
  memset(state->errors, 0, (size_t)state->system->items * sizeof *state->errors);
  *converged = add_moves(state);
  return 0;
}

static void copy_to_other(const convergence *state) {
  const size_t bytes = (size_t)state->system->items * sizeof(double);
  for (int column = 0; column < FS_RESULTS; column++)
    if (fs_table_column(&state->other, column))
      memcpy(fs_table_column(&state->other, column), fs_table_column(state->results, column), bytes);
  for (int shaped = 0; shaped < FS_SHAPED; shaped++)
    if (fs_table_shaped(&state->other, shaped))
      memcpy(fs_table_shaped(&state->other, shaped), fs_table_shaped(state->results, shaped),
             bytes * (size_t)state->other.columns.entries[shaped]);
}

/* The given mesh goes first, so that one past a limit is refused at once. */
static int solve_on_given_mesh(convergence *state, const int64_t *divisions) {
  int64_t coarser[3];
  for (int axis = 0; axis < 3; axis++)
    coarser[axis] = fs_larger(1, 2 * lround((double)divisions[axis] / GROWTH / 2));
  FS_TRY(solve_on(state, divisions, state->results));

  fs_dense_spectrum dense = {
      .place = state->dense->place, .series = state->dense->series, .system = state->system};
  convergence on_coarser = {.dense = &dense, .system = state->system};
  const int error = solve_on(&on_coarser, coarser, &state->other);
  fs_release_list(&dense.place->processor, &on_coarser.sloped);
  fs_dense_free(&dense);
  if (!error) add_moves(state);
  return error;
}

/* The mesh with even steps in the zone whose divisions have about that geometric mean. They are multiples of
 * 6, so that it holds the zone's corners, where band edges often lie. */
static void mesh_of_scale(const fermisolve_bands *model, double scale, int64_t *divisions) {
  double reciprocal[9];
  double lengths[3];
  double product = 1;
  int axes = 0;
  fs_reciprocal_basis(model->lattice, reciprocal);
  for (ptrdiff_t axis = 0; axis < 3; axis++) {
    lengths[axis] = hypot(hypot(reciprocal[3 * axis], reciprocal[3 * axis + 1]), reciprocal[3 * axis + 2]);
    if (model->run_mesh[axis] == 1) continue;
    product *= lengths[axis];
    axes++;
  }
  for (int axis = 0; axis < 3; axis++) {
    const double wanted = fs_finite_or(scale * lengths[axis] / pow(product, 1.0 / axes), scale);
    divisions[axis] = model->run_mesh[axis] == 1 ? 1 : 6 * fs_larger(1, lround(fmin(wanted, 1e6) / 6));
  }
}

/* Twice the run's own, within reason. */
static double first_scale(const fermisolve_bands *model) {
  double points = 1;
  int axes = 0;
  for (int axis = 0; axis < 3; axis++) {
    points *= (double)fs_larger(1, model->run_mesh[axis]);
    axes += model->run_mesh[axis] > 1;
  }
  return axes ? fs_clamp(2 * pow(points, 1.0 / axes), 12, 48) : 12;
}

static bool is_within_limit(const convergence *state, const int64_t *divisions) {
  const fermisolve_bands *model = &state->dense->series->model;
  const double points = (double)divisions[0] * (double)divisions[1] * (double)divisions[2];
  const double levels =
      points * (double)(model->spins * model->bands) / (double)fs_larger(1, model->rotation_count);
  const bool gets_more = model->hamiltonian && state->system->method.smearing == FERMISOLVE_FERMI_DIRAC;
  return levels <= (gets_more ? MOST_AUTOMATIC_EIGENVALUES : MOST_AUTOMATIC_LEVELS) &&
         points <= FERMISOLVE_MAX_STORED_POINTS && fs_check_divisions(divisions) == 0;
}

/* It solves on at least two meshes, whatever their size. */
static int grow_mesh(convergence *state, bool *converged) {
  const fermisolve_bands *model = &state->dense->series->model;
  double scale = first_scale(model);
  int64_t divisions[3];
  mesh_of_scale(model, scale, divisions);
  FS_TRY(solve_on(state, divisions, &state->other));
  for (bool compared = false;; compared = true) {
    scale *= GROWTH;
    mesh_of_scale(model, scale, divisions);
    if (compared && !is_within_limit(state, divisions)) return 0;
    if (compared) copy_to_other(state);
    FS_TRY(solve_and_compare(state, divisions, converged));
    if (*converged) return 0;
  }
}

/* The levels that carry the transport stay the same, and only their sums are taken again. */
static int resolve_band_edges(convergence *state) {
  bool changed;
  FS_TRY(fs_resolve_band_edges(state->dense, &changed));
  if (!changed) return 0;
  FS_TRY(fs_solve_dense(state->dense, state->results));
  if (!state->sloped.has_products) return 0;
  return fs_process_into(&state->dense->place->processor, fs_batch_on_list(state->dense, &state->sloped),
                         state->results);
}

static void describe_outcome(const convergence *state, const int64_t *divisions, bool converged) {
  const fs_table *results = state->results;
  const double *statuses = fs_table_column(results, FS_RESULT_STATUS);
  double *warnings = fs_table_column(results, FS_RESULT_WARNINGS);
  for (int64_t row = 0; row < state->system->items; row++) {
    const bool solved = fs_is_solved((int)fs_bits(statuses[row]));
    const fs_move *error = &state->errors[row];
    const bool mu_is_off = error->mu * state->system->method.unit_in_ev > FS_TOLERABLE_SHIFT_EV;
    const bool tensor_is_off = fmax(error->seebeck_fraction, error->sigma) > TOLERABLE_FRACTION;
    const uint64_t earned = fs_warning_if(mu_is_off, FERMISOLVE_WARNING_MESH_ERROR) |
                            fs_warning_if(!converged, FERMISOLVE_WARNING_MESH_LIMIT) |
                            fs_warning_if(tensor_is_off, FERMISOLVE_WARNING_TRANSPORT_ERROR);
    if (solved) warnings[row] = fs_from_bits(fs_bits(warnings[row]) | earned);
    fs_table_shaped(results, FS_MESH_ERROR)[row] = solved ? error->mu : FS_NAN;
    for (int axis = 0; axis < 3; axis++)
      fs_table_shaped(results, FS_MESH_USED)[axis * results->stride + row] = (double)divisions[axis];
    if (!state->system->transport.is_asked) continue;
    const bool has_tensors = !isnan(fs_table_shaped(results, FS_SEEBECK)[row]);
    fs_table_shaped(results, FS_SEEBECK_ERROR)[row] = has_tensors ? error->seebeck : FS_NAN;
    fs_table_shaped(results, FS_SIGMA_ERROR)[row] = has_tensors ? error->sigma : FS_NAN;
  }
}

static int converge(convergence *state, const fermisolve_interpolation *how, bool exact_edges,
                    fs_checks *checks) {
  bool converged = true;
  FS_TRY(how->mesh[0] ? solve_on_given_mesh(state, how->mesh) : grow_mesh(state, &converged));
  if (exact_edges) FS_TRY(resolve_band_edges(state));
  FS_TRY(fs_check_dense(state->dense, &state->sloped, state->results, checks));
  int64_t divisions[3];
  memcpy(divisions, state->dense->mesh.asked, sizeof divisions);
  if (state->dense->series->model.doubts) {
    FS_TRY(fs_make_dense(state->dense, divisions, true));
    FS_TRY(solve_into(state, &state->other));
    add_moves(state);
  }
  describe_outcome(state, divisions, converged);
  return 0;
}

int fs_converge(fs_dense_spectrum *dense, const fermisolve_interpolation *how, bool exact_edges,
                const fs_table *results, fs_checks *checks) {
  const fs_batch *system = dense->system;
  const fs_columns compared = fs_columns_to_converge(system, (fs_columns){0});
  convergence state = {
      .dense = dense,
      .system = system,
      .results = results,
      .other = {.cells = calloc((size_t)(system->items * fs_table_width(&compared)), sizeof(double)),
                .stride = system->items,
                .columns = compared},
      .errors = calloc((size_t)system->items, sizeof(fs_move)),
      .tolerance = (how->tolerance > 0 ? how->tolerance : 1e-3) / system->method.unit_in_ev};
  const int error = state.other.cells && state.errors ? converge(&state, how, exact_edges, checks)
                                                      : fs_out_of_memory("results");
  fs_release_list(&dense->place->processor, &state.sloped);
  fs_dense_free(dense);
  free(state.other.cells);
  free(state.errors);
  return error;
}

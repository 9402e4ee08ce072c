/* `mesh_error` has two parts, and the solver itself finds both, so that they hold for any method, count or
 * defects. The *sum's* is how far mu moved from the mesh before. The *fit's* is how far it moves when every
 * level rises by its doubt. */
#include "bands/converge.h"
#include "numerics/publish.h"

/* Each mesh has this many times the divisions of the one before, and so about 3 times the points. */
#define GROWTH 1.45

/* An automatic mesh stays within this many irreducible levels, which take 128 MiB with their weights. */
#define MOST_AUTOMATIC_LEVELS 0x1p23

typedef struct {
  const fs_workplace *place;
  const fs_series *series;
  const fs_batch *system;
  const fs_table *results;
  fs_table other; /* of another mesh, or of other levels */
  fs_dense_spectrum dense;
  double *errors;
} convergence;

fs_columns fs_columns_to_converge(const fs_batch *whole, fs_columns wanted) {
  wanted.plain |=
      fs_column_bit(FS_RESULT_MU) | fs_column_bit(FS_RESULT_STATUS) | fs_column_bit(FS_RESULT_WARNINGS);
  if (whole->method.mu_given)
    wanted.plain |= fs_column_bit(FS_RESULT_ELECTRONS) | fs_column_bit(FS_RESULT_EXCESS) |
                    fs_column_bit(FS_RESULT_DN_DMU);
  wanted.entries[FS_MESH_ERROR] = 1;
  wanted.entries[FS_MESH_USED] = 3;
  return wanted;
}

static double difference(const convergence *state, int column, int64_t row) {
  return fabs(fs_table_column(state->results, column)[row] - fs_table_column(&state->other, column)[row]);
}

/* How far mu differs between the two tables. Where it is given, the count differs, and this is the shift of
 * mu that would make up for that. A mu that is not finite does not move. */
static double move_of(const convergence *state, int64_t row) {
  if (!state->system->method.mu_given) return fs_finite_or(difference(state, FS_RESULT_MU, row), 0);
  const double count =
      fs_finite_or(difference(state, FS_RESULT_EXCESS, row), difference(state, FS_RESULT_ELECTRONS, row));
  return count > 0 ? count / fabs(fs_table_column(state->results, FS_RESULT_DN_DMU)[row]) : 0.0;
}

/* Adds each item's move to its error, and returns the largest. */
static double add_moves(const convergence *state) {
  double largest = 0;
  for (int64_t row = 0; row < state->system->items; row++) {
    const double move = move_of(state, row);
    state->errors[row] += move;
    largest = fmax(largest, move);
  }
  return largest;
}

static int solve_on(convergence *state, const int64_t *divisions, const fs_table *table) {
  FS_TRY(fs_make_dense(state->place, state->system, state->series, divisions, &state->dense));
  return fs_solve_dense(state->place, &state->dense, table);
}

/* Solves into the results, and sets the errors to the moves from the other table. */
static int solve_and_compare(convergence *state, const int64_t *divisions, double *largest) {
  FS_TRY(solve_on(state, divisions, state->results));
  memset(state->errors, 0, (size_t)state->system->items * sizeof(double));
  *largest = add_moves(state);
  return 0;
}

static int solve_on_given_mesh(convergence *state, const int64_t *divisions) {
  int64_t coarser[3];
  for (int axis = 0; axis < 3; axis++)
    coarser[axis] = fs_larger(1, 2 * lround((double)divisions[axis] / GROWTH / 2));
  FS_TRY(solve_on(state, coarser, &state->other));
  double largest;
  return solve_and_compare(state, divisions, &largest);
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

static bool is_within_limit(const fermisolve_bands *model, const int64_t *divisions) {
  const double points = (double)divisions[0] * (double)divisions[1] * (double)divisions[2];
  const double levels =
      points * (double)(model->spins * model->bands) / (double)fs_larger(1, model->rotation_count);
  return levels <= MOST_AUTOMATIC_LEVELS && fs_check_divisions(divisions) == 0;
}

static void copy_to_other(const convergence *state) {
  for (int column = 0; column < FS_RESULTS; column++)
    if (fs_table_column(&state->other, column))
      memcpy(fs_table_column(&state->other, column), fs_table_column(state->results, column),
             (size_t)state->system->items * sizeof(double));
}

/* It solves on at least two meshes, whatever their size. */
static int grow_mesh(convergence *state, double tolerance, bool *converged) {
  const fermisolve_bands *model = state->series->model;
  double scale = first_scale(model);
  int64_t divisions[3];
  mesh_of_scale(model, scale, divisions);
  FS_TRY(solve_on(state, divisions, &state->other));
  for (bool compared = false;; compared = true) {
    scale *= GROWTH;
    mesh_of_scale(model, scale, divisions);
    if (compared && !is_within_limit(model, divisions)) return 0;
    if (compared) copy_to_other(state);
    double largest;
    FS_TRY(solve_and_compare(state, divisions, &largest));
    *converged = largest < tolerance;
    if (*converged) return 0;
  }
}

static void describe_outcome(const convergence *state, bool converged) {
  const fs_table *results = state->results;
  const double *statuses = fs_table_column(results, FS_RESULT_STATUS);
  double *warnings = fs_table_column(results, FS_RESULT_WARNINGS);
  for (int64_t row = 0; row < state->system->items; row++) {
    const bool solved = fs_is_solved((int)fs_bits(statuses[row]));
    const double error = solved ? state->errors[row] : FS_NAN;
    const bool is_large = error * state->system->method.unit_in_ev > FS_TOLERABLE_SHIFT_EV;
    warnings[row] =
        fs_from_bits(fs_bits(warnings[row]) | fs_warning_if(is_large, FERMISOLVE_WARNING_MESH_ERROR) |
                     fs_warning_if(solved && !converged, FERMISOLVE_WARNING_MESH_LIMIT));
    fs_table_shaped(results, FS_MESH_ERROR)[row] = error;
    for (int axis = 0; axis < 3; axis++)
      fs_table_shaped(results, FS_MESH_USED)[axis * results->stride + row] =
          (double)state->dense.mesh.divisions[axis];
  }
}

static int converge(convergence *state, const fermisolve_interpolation *how, fs_checks *checks) {
  bool converged = true;
  const double tolerance = (how->tolerance > 0 ? how->tolerance : 1e-3) / state->system->method.unit_in_ev;
  FS_TRY(how->mesh[0] ? solve_on_given_mesh(state, how->mesh) : grow_mesh(state, tolerance, &converged));
  for (int64_t row = 0; row < state->system->items; row++)
    if (checks->wants(checks->state, row))
      FS_TRY(fs_check_dense(state->place, &state->dense, state->results, row, checks->briefly,
                            &checks->validation));
  if (state->series->doubts) {
    FS_TRY(fs_add_doubts(state->place, &state->dense));
    FS_TRY(fs_solve_dense(state->place, &state->dense, &state->other));
    add_moves(state);
  }
  describe_outcome(state, converged);
  return 0;
}

int fs_converge(const fs_workplace *place, const fermisolve_interpolation *how, const fs_series *series,
                const fs_batch *system, const fs_table *results, fs_checks *checks) {
  const fs_columns compared = {.plain = fs_columns_to_converge(system, (fs_columns){0}).plain};
  convergence state = {
      .place = place,
      .series = series,
      .system = system,
      .results = results,
      .other = {.cells = fs_allocate(system->items * fs_table_width(&compared), sizeof(double)),
                .stride = system->items,
                .columns = compared},
      .errors = fs_allocate(system->items, sizeof(double))};
  const int error =
      state.other.cells && state.errors ? converge(&state, how, checks) : fs_out_of_memory("results");
  fs_dense_free(place, &state.dense);
  free(state.other.cells);
  free(state.errors);
  return error;
}

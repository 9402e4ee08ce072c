#include "reference/check.h"
#include "engine/steps.h"
#include "reference/reference.h"
#include "tetrahedra/mesh.h"

enum {
  DEAREST_SOLVED_MESH = 131072,
  DEAREST_SOLVED_LIST = 2 * FS_SMALL_COST,
  LEVELS_SUMMED_AT_ONCE = 1 << 16
};

/* One item as a batch of its own, and what is claimed of it. */
typedef struct {
  const fs_job *job;
  fs_batch batch;
  int64_t first_level; /* among the job's */
  const fs_table *got;
  char *arrays[FS_LEVEL_ARRAYS];
  fermisolve_validation *validation;
} item_check;

void fermisolve_merge_validations(fermisolve_validation *into, const fermisolve_validation *other) {
  into->checked += other->checked;
  into->mu = fmax(into->mu, other->mu);
  into->energy = fmax(into->energy, other->energy);
  into->entropy = fmax(into->entropy, other->entropy);
  into->share = fmax(into->share, other->share);
}

static fs_point point_of(const fs_batch *batch) {
  return fs_batch_point(batch, 0, (uint32_t)batch->first_item);
}

static int64_t cost_of(const fs_batch *batch) {
  const int64_t length = batch->level_count;
  const int64_t rows = batch->defects.rows;
  const fs_mesh *mesh = batch->method.mesh;
  if (!mesh) {
    int64_t per_level = batch->method.family >= FS_FEW_TERMS ? 8 : 1;
    if (rows) per_level = 4;
    return 16 + rows * rows + length * per_level;
  }
  int64_t per_tetrahedron = point_of(batch).kT > 0 ? 16 : mesh->points / 4;
  if (rows) per_tetrahedron = 1024;
  return length / mesh->kpoints * mesh->tetrahedra * per_tetrahedron;
}

/* Notes the difference in one cell, and refuses it if it is over the allowance. NaN allows anything. */
static int compare_cell(const char *name, double got, double right, double allowed,
                        fermisolve_validation *validation) {
  const double difference = fabs(got - right);
  if (isnan(allowed) || got == right) return 0;
  if (!isfinite(difference) || difference > allowed)
    return fs_fail(FERMISOLVE_ERROR_VALIDATION,
                   "its %s is %.17g, and the reference's is %.17g, give or take %.2g", name, got, right,
                   allowed);
  if (strcmp(name, "mu") == 0) validation->mu = fmax(validation->mu, difference);
  if (strcmp(name, "energy") == 0) validation->energy = fmax(validation->energy, difference);
  if (strcmp(name, "entropy") == 0) validation->entropy = fmax(validation->entropy, difference);
  validation->share = fmax(validation->share, difference / allowed);
  return 0;
}

/* Compares the columns of `right` that the claim has too. All three tables are of one row. */
static int compare(const item_check *check, const fs_table *right, const fs_table *allowed) {
  const fs_table *got = check->got;
  const int status = (int)fs_bits(*fs_table_column(got, FS_RESULT_STATUS));
  const int right_status = (int)fs_bits(*fs_table_column(right, FS_RESULT_STATUS));
  check->validation->checked++;
  if (status != right_status)
    return fs_fail(FERMISOLVE_ERROR_VALIDATION, "its status is %s, and the reference's is %s",
                   fermisolve_status_name(status), fermisolve_status_name(right_status));
  for (int c = 0; c < FS_RESULTS; c++) {
    const fermisolve_column_info *column = fermisolve_describe_column(c);
    const bool promised = column->unit && column->kind != FERMISOLVE_COLUMN_DIAGNOSTIC &&
                          column->kind != FERMISOLVE_COLUMN_DERIVED;
    if (promised && fs_table_column(got, c))
      FS_TRY(compare_cell(column->name, *fs_table_column(got, c), *fs_table_column(right, c),
                          *fs_table_column(allowed, c), check->validation));
  }
  for (int s = 0; s < FS_SHAPED; s++) {
    if (s >= FS_MESH_ERROR && s < FS_END_OF_TRANSPORT) continue;
    for (int entry = 0; entry < right->columns.entries[s]; entry++)
      FS_TRY(compare_cell(s < FS_OBSERVED ? "density of a defect or potential" : "observable",
                          fs_table_shaped(got, s)[entry * got->stride], fs_table_shaped(right, s)[entry],
                          fs_table_shaped(allowed, s)[entry], check->validation));
  }
  return 0;
}

/* Each tensor is allowed 1e-7 of its largest element. S and kappa can cancel to nothing, and so are allowed
 * 1e-12 of their natural sizes besides: k / e, and sigma T (k / e)^2. */
int fs_check_transport(const fs_batch *item, const fs_table *got, fermisolve_validation *validation) {
  static const char *const names[] = {"sigma_tau", "seebeck", "kappa_tau"};
  if (!item->transport.has_slopes) return 0;
  fs_results claimed = fs_table_row(got, 0);
  fs_batch batch = *item;
  batch.outputs = fs_outputs_to(&(fs_table){.cells = claimed.of, .stride = 1, .columns = FS_ALL_RESULTS});
  double right[3][9];
  for (int t = 0; t < 3; t++)
    batch.outputs.shaped[FS_SIGMA_TAU + t] = (fs_shaped_output){.data = right[t], .entry_step = 1};
  fs_reference_transport(&batch, 0);

  double largest[3] = {0};
  for (int entry = 0; entry < 27; entry++)
    largest[entry / 9] = fmax(largest[entry / 9], fabs(right[entry / 9][entry % 9]));
  const double kT_in_ev = point_of(item).kT * item->method.unit_in_ev;
  const double natural[3] = {0, FS_BOLTZMANN_EV, largest[0] * kT_in_ev * FS_BOLTZMANN_EV};
  for (int t = 0; t < 3; t++) {
    const double *tensor = fs_table_shaped(got, FS_SIGMA_TAU + t);
    const double allowed = isnan(right[t][0]) ? FS_NAN : 1e-7 * largest[t] + 1e-12 * natural[t] + 1e-250;
    for (int entry = 0; tensor && entry < 9; entry++)
      FS_TRY(compare_cell(names[t], tensor[entry * got->stride], right[t][entry], allowed, validation));
  }
  return 0;
}

static int solve_again(item_check *check) {
  fs_columns columns = check->got->columns;
  columns.plain = FS_ALL_RESULTS.plain;
  const int64_t width = fs_table_width(&columns);
  double *cells = fs_allocate(2 * width, sizeof *cells);
  if (!cells) return fs_out_of_memory("validation");
  const fs_table right = {.cells = cells, .stride = 1, .columns = columns};
  const fs_table allowed = {.cells = cells + width, .stride = 1, .columns = columns};
  const fs_outputs allowances = fs_outputs_to(&allowed);
  check->batch.outputs = fs_outputs_to(&right);
  int error = fs_reference_item(&check->batch, 0, &allowances);
  if (!error) fs_reference_observe(&check->batch, 0, &allowances);
  if (!error) error = compare(check, &right, &allowed);
  free(cells);
  return error;
}

/* The point as the host's levels see it: with defects, their excess is the carriers that the result claims.
 */
static fs_point claimed_point(const fs_batch *batch, const fs_results *claimed) {
  fs_point point = point_of(batch);
  if (batch->defects.rows) point.excess = claimed->of[FS_RESULT_N] - claimed->of[FS_RESULT_P];
  return point;
}

static int read_levels(const item_check *check, int64_t first, int64_t count) {
  const fs_range levels = {.first = check->first_level + first, .count = count};
  const fermisolve_piece piece = fs_piece_in(check->job, levels, check->arrays, 0);
  return count ? check->job->source.read(check->job->source.state, &piece) : 0;
}

/* Reads the levels a block at a time, unless they are all at hand. */
static int sum_at_claimed_mu(const item_check *check, bool at_hand) {
  const fs_batch *batch = &check->batch;
  const fs_results claimed = fs_table_row(check->got, 0);
  const int64_t block = at_hand ? batch->level_count : LEVELS_SUMMED_AT_ONCE;
  fs_spot spot = {.method = &batch->method, .point = claimed_point(batch, &claimed), .claimed = claimed};
  for (int64_t first = 0; first < batch->level_count; first += block) {
    fs_system part = fs_batch_system(batch, 0);
    part.length = fs_smaller(block, batch->level_count - first);
    if (batch->shared_weights) part.weights += first;
    if (!at_hand) FS_TRY(read_levels(check, first, part.length));
    fs_spot_add(&spot, &part);
  }
  fs_results right;
  fs_allowance allowed;
  fs_spot_results(&spot, &right, &allowed);
  return compare(check, &(fs_table){.cells = right.of, .stride = 1, .columns = FS_ALL_RESULTS},
                 &(fs_table){.cells = allowed.of, .stride = 1, .columns = FS_ALL_RESULTS});
}

/* Only a system that is refused, empty or full has no finite mu, and finding that out costs the reference
 * little. */
static int count_beside_claimed_mu(item_check *check) {
  const fs_batch *batch = &check->batch;
  const fs_results claimed = fs_table_row(check->got, 0);
  const fs_point point = claimed_point(batch, &claimed);
  const fs_system system = fs_batch_system(batch, 0);
  const double mu = claimed.of[FS_RESULT_MU];
  const int status = fs_status_of(&claimed);
  if (!isfinite(mu)) {
    const bool explained = (status == FERMISOLVE_STATUS_EMPTY && mu < 0) ||
                           (status == FERMISOLVE_STATUS_FULL && mu > 0) ||
                           (!fs_is_solved(status) && isnan(mu));
    if (!explained)
      return fs_fail(FERMISOLVE_ERROR_VALIDATION, "its mu is %g, and its status %s", mu,
                     fermisolve_status_name(status));
    const int right_status = fs_reference_mesh_status(&system, &point, &batch->method);
    const bool by_other_inputs = batch->defects.rows || status == FERMISOLVE_STATUS_NO_GAP;
    check->validation->checked++;
    if (status == right_status || by_other_inputs) return 0;
    return fs_fail(FERMISOLVE_ERROR_VALIDATION, "its status is %s, and the reference's is %s",
                   fermisolve_status_name(status), fermisolve_status_name(right_status));
  }
  const double count =
      batch->method.mu_given ? claimed.of[FS_RESULT_ELECTRONS] : point.electrons + point.excess;
  fs_interval counts;
  FS_TRY(fs_reference_bracket(&system, &point, &batch->method, mu, &counts));
  check->validation->checked++;
  if (count >= counts.least && count <= counts.most) return 0;
  return fs_fail(FERMISOLVE_ERROR_VALIDATION,
                 "its count is %.17g, and at its mu the reference has from %.17g to %.17g", count,
                 counts.least, counts.most);
}

/* The band edges for a corrected gap come from the CPU's solver, since the reference may take too long. */
static int read_and_check(item_check *check, fs_thoroughness thoroughness, double **moved_levels) {
  fs_batch *batch = &check->batch;
  const int64_t cost = cost_of(batch);
  const bool is_spared =
      thoroughness >= (cost > DEAREST_SOLVED_LIST ? FS_SPARE_LONG_SYSTEMS : FS_SPARE_ALL_LISTS);
  const bool only_summed = is_spared && !batch->method.mesh;
  const bool only_counted =
      thoroughness >= FS_SPARE_LARGE_MESH && batch->method.mesh && cost > DEAREST_SOLVED_MESH;
  const bool in_blocks = only_summed && !batch->corrected && !batch->transport.has_slopes;
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++) {
    check->arrays[a] = fs_allocate(in_blocks ? LEVELS_SUMMED_AT_ONCE : batch->level_count,
                                   fs_bytes_per_level(check->job, a));
    if (!check->arrays[a]) return fs_out_of_memory("validation");
  }
  fs_use_arrays(check->job, check->arrays, batch);
  if (!in_blocks) FS_TRY(read_levels(check, 0, batch->level_count));
  if (batch->corrected) FS_TRY(fs_correct_gaps(&(fs_processor){.steps = &fs_cpu_steps}, batch, moved_levels));
  FS_TRY(fs_check_transport(batch, check->got, check->validation));
  if (only_summed) return sum_at_claimed_mu(check, !in_blocks);
  return only_counted ? count_beside_claimed_mu(check) : solve_again(check);
}

int fs_check_item(const fs_job *job, int64_t item, const fs_table *got, fs_thoroughness thoroughness,
                  fermisolve_validation *validation) {
  const int64_t points = job->whole.points;
  const long long system = item / points;
  item_check check = {.job = job,
                      .batch = job->whole,
                      .first_level = fs_first_level(&job->whole, system),
                      .got = got,
                      .validation = validation};
  fs_narrow_batch(&check.batch, (fs_range){.first = item, .count = 1});
  fs_use_method_of(&job->methods, system, &check.batch);
  check.batch.occupations = NULL;

  double *moved_levels = NULL;
  const int error = read_and_check(&check, thoroughness, &moved_levels);
  free(moved_levels);
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++) free(check.arrays[a]);
  if (error != FERMISOLVE_ERROR_VALIDATION) return error;
  if (points == 1)
    return fs_fail(error, "validation failed for system %lld: %s", system, fermisolve_last_error());
  return fs_fail(error, "validation failed for system %lld at sweep point %lld: %s", system,
                 (long long)(item % points), fermisolve_last_error());
}

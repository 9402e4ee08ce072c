#include "io/fit/fit.h"
#include "io/fit/smoothest.h"

/* A level's doubt is this share of what leaving it out would miss it by. It is under 1 since a k-point of the
 * dense mesh is nearer to the run's own than those are to each other. tests/peers/mesh_error.py calibrates
 * it.
 */
#define DOUBT_PER_MISS 0.3

void fs_fit_free(fermisolve_bands *model) {
  if (!model) return;
  free((void *)model->vectors);
  free((void *)model->stars);
  free((void *)model->coefficients);
  free((void *)model->doubts);
  free((void *)model->rotations);
  free((void *)model->hamiltonian);
  free(model);
}

static bool all_finite(const double *values, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    if (!isfinite(values[i])) return false;
  return true;
}

static int64_t count_kpoints(const fermisolve_dft_run *run) {
  int64_t count = 0;
  for (int64_t k = 0; k < run->kpoint_count; k++) count += fs_counts_kpoint(run, k);
  return count;
}

static int check_run(const fermisolve_dft_run *run) {
  if (run->spins > 2 || run->spinors > 2 || run->spins < 1 || run->spinors < 1)
    return fs_refuse("a run has 1 or 2 spins, and 1 or 2 spinor components");
  if (run->bands < 1 || run->kpoint_count < 1 || !run->kpoints || !run->levels)
    return fs_refuse("a fit needs k-points and their levels");
  if (count_kpoints(run) < 2) return fs_refuse("it has one k-point, which gives no bands");
  if (!all_finite(run->lattice, 9) || !(fabs(fs_determinant(run->lattice)) > 0))
    return fs_refuse("its lattice vectors span no cell");
  if (run->atoms < 0 || run->atoms > 100000 || (run->atoms && !(run->positions && run->kinds)))
    return fs_refuse("a fit takes up to 100000 atoms, each with a position and a kind");
  if (!all_finite(run->positions, 3 * run->atoms) || !all_finite(run->kpoints, 3 * run->kpoint_count))
    return fs_refuse("a position or a k-point is not finite");
  if (!all_finite(run->levels, run->spins * run->kpoint_count * run->bands))
    return fs_refuse("a level is not finite");
  if ((run->rotation_count && !run->rotations) ||
      (run->extra_count && !(run->extra_kpoints && run->extra_levels)))
    return fs_refuse("the run's rotations or its extra levels are NULL");
  return 0;
}

/* A vector has no part along an axis with one point, so no rotation may give it one. */
static void keep_flat_axes_apart(fs_symmetry *symmetry) {
  const int64_t *n = symmetry->mesh.divisions;
  const fs_group all = symmetry->group;
  symmetry->group.count = 0;
  for (int r = 0; r < all.count; r++) {
    bool mixes = false;
    for (int i = 0; i < 9; i++)
      if (all.rotations[r][i] && n[i / 3] == 1 && n[i % 3] > 1) mixes = true;
    if (mixes)
      symmetry->keeps_mesh = false;
    else
      fs_add_rotation(&symmetry->group, all.rotations[r], 1);
  }
}

/* One fit in progress. */
typedef struct {
  const fermisolve_dft_run *run;
  const double *least_doubts;
  const fs_fit_form *form;
  void *state;
  fs_stars stars;
  double *values, *misses, *of_row; /* room for one row */
  double *coefficients, *doubts;
} fitting;

static void store_row(const fitting *fit, int64_t row, double *into) {
  const int64_t rows = fit->run->spins * fit->run->bands;
  for (int64_t star = 0; star < fit->stars.count; star++)
    memcpy(into + (star * rows + row) * 2, fit->of_row + 2 * star, 2 * sizeof *into);
}

static int fit_row(const fitting *fit, int64_t row) {
  const fermisolve_dft_run *run = fit->run;
  const int64_t first = row / run->bands * run->kpoint_count * run->bands + row % run->bands;
  for (int64_t k = 0; k < run->kpoint_count; k++) fit->values[k] = run->levels[first + k * run->bands];
  fs_row_to_fit own = {.values = fit->values, .coefficients = fit->of_row, .misses = fit->misses};
  const double furthest = fit->form->fit(fit->state, &own);
  if (!(furthest <= FS_FIT_TOLERANCE))
    return fs_refuse("no series of %lld stars passes through its levels, and the best is %.2g eV off; raise "
                     "interpolate.multiplier",
                     (long long)fit->stars.count, furthest);
  store_row(fit, row, fit->coefficients);

  for (int64_t k = 0; k < run->kpoint_count; k++) {
    const double least = fit->least_doubts ? fit->least_doubts[first + k * run->bands] : 0.0;
    fit->values[k] = fmax(least, DOUBT_PER_MISS * fabs(fit->misses[k]));
  }
  own.misses = NULL;
  fit->form->fit(fit->state, &own);
  store_row(fit, row, fit->doubts);
  return 0;
}

static int fit_rows(fitting *fit, const fs_symmetry *symmetry) {
  const int64_t rows = fit->run->spins * fit->run->bands;
  const int64_t kpoints = fit->run->kpoint_count;
  fit->values = fs_allocate(2 * (kpoints + fit->stars.count), sizeof(double));
  fit->coefficients = fs_allocate(2 * rows * fit->stars.count, sizeof(double));
  fit->doubts = fs_allocate(2 * rows * fit->stars.count, sizeof(double));
  if (!fit->values || !fit->coefficients || !fit->doubts) return fs_out_of_memory("the fit");
  fit->misses = fit->values + kpoints;
  fit->of_row = fit->misses + kpoints;
  FS_TRY(fit->form->prepare(fit->run, symmetry, &fit->stars, &fit->state));
  for (int64_t row = 0; row < rows; row++) FS_TRY(fit_row(fit, row));
  return 0;
}

/* The model takes over the fit's arrays. */
static int hand_over(fitting *fit, const fs_symmetry *symmetry, fermisolve_bands **made) {
  const fermisolve_dft_run *run = fit->run;
  fermisolve_bands *model = malloc(sizeof *model);
  int32_t *rotations = model ? malloc(sizeof symmetry->group.rotations) : NULL;
  if (!rotations) {
    free(model);
    return fs_out_of_memory("the fit");
  }
  memcpy(rotations, symmetry->group.rotations, sizeof symmetry->group.rotations);
  *model = (fermisolve_bands){.spins = run->spins,
                              .bands = run->bands,
                              .degeneracy = run->degeneracy > 0 ? run->degeneracy
                                                                : 2.0 / (double)(run->spins * run->spinors),
                              .vector_count = fit->stars.vector_count,
                              .star_count = fit->stars.count,
                              .vectors = fit->stars.vectors,
                              .stars = fit->stars.star_of,
                              .coefficients = fit->coefficients,
                              .doubts = fit->doubts,
                              .rotation_count = symmetry->group.count,
                              .rotations = rotations};
  memcpy(model->lattice, run->lattice, sizeof model->lattice);
  memcpy(model->run_mesh, symmetry->mesh.divisions, sizeof model->run_mesh);
  fit->stars.vectors = NULL;
  fit->stars.star_of = NULL;
  fit->coefficients = NULL;
  fit->doubts = NULL;
  *made = model;
  return 0;
}

int fs_fit_own_points(const fermisolve_dft_run *run, const fs_symmetry *symmetry, double multiplier,
                      const double *least_doubts, fermisolve_bands **model) {
  fitting fit = {.run = run,
                 .least_doubts = least_doubts,
                 .form = symmetry->keeps_mesh ? &fs_closed_form : &fs_general_form};
  int error = fs_find_stars(run->lattice, symmetry, multiplier * (double)count_kpoints(run), &fit.stars);
  if (!error) error = fit_rows(&fit, symmetry);
  if (!error) error = hand_over(&fit, symmetry, model);
  fit.form->release(fit.state);
  fs_stars_free(&fit.stars);
  free(fit.values);
  free(fit.coefficients);
  free(fit.doubts);
  return error;
}

int fs_fit(const fermisolve_dft_run *given, double multiplier, fermisolve_bands **model) {
  if (!given || !model) return fs_refuse("the run or the place for its model is NULL");
  *model = NULL;
  if (multiplier == 0) multiplier = 5;
  if (!(multiplier >= 1)) return fs_refuse("the multiplier is %g, and must be at least 1", multiplier);
  fermisolve_dft_run run = *given;
  if (!run.spins) run.spins = 1;
  if (!run.spinors) run.spinors = 1;
  FS_TRY(check_run(&run));

  fs_symmetry symmetry;
  FS_TRY(fs_find_symmetry(&run, &symmetry));
  keep_flat_axes_apart(&symmetry);
  fermisolve_bands *first = NULL;
  int error = fs_fit_own_points(&run, &symmetry, multiplier, NULL, run.extra_count ? &first : model);
  if (!error && first) error = fs_refit(&run, first, multiplier, model);
  fs_fit_free(first);
  free(symmetry.kmap);
  return error;
}

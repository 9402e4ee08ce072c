/* A run with extra k-points. Its model is the fit to their finer mesh, on which a level is the true one where
 * that is known, and else the first fit's, with that fit's doubt. */
#include "io/fit/fit.h"
#include "io/text.h"

/* The extra levels scatter around the first fit, by about its doubts. If their median is further from it than
 * that and this many eV, they count from another zero. */
#define OTHER_ZERO 0.02

typedef struct {
  const fermisolve_dft_run *run;
  fs_symmetry symmetry;
  fermisolve_sampled_bands fine;
} refit;

static int find_finer_mesh(const fermisolve_bands *first, refit *state) {
  const fermisolve_dft_run *run = state->run;
  fs_symmetry *symmetry = &state->symmetry;
  for (int64_t r = 0; r < first->rotation_count; r++)
    fs_add_rotation(&symmetry->group, first->rotations + 9 * r, 1);
  if (!fs_mesh_through((const double[3]){0}, &symmetry->group, run->extra_count, run->extra_kpoints, NULL,
                       &symmetry->mesh))
    return fs_refuse("the extra k-points lie on no mesh through k = 0; take them from fermisolve refine");
  const int64_t *n = symmetry->mesh.divisions;
  if (n[0] < first->run_mesh[0] || n[1] < first->run_mesh[1] || n[2] < first->run_mesh[2])
    return fs_refuse(
        "the extra k-points lie on a mesh of %lld x %lld x %lld, which is coarser than the run's",
        (long long)n[0], (long long)n[1], (long long)n[2]);
  if (fs_points_in(&symmetry->mesh) > FS_MOST_REFINED_POINTS)
    return fs_refuse("the extra k-points lie on a mesh of %lld points; the limit is %d",
                     (long long)fs_points_in(&symmetry->mesh), FS_MOST_REFINED_POINTS);
  return 0;
}

/* Where a k-point's first level lies among the finer mesh's, or -1 if it is off that mesh. */
static int64_t place_of(const refit *state, const double *kpoint, int64_t spin) {
  const int64_t point = fs_point_at(&state->symmetry.mesh, kpoint);
  return point < 0 ? -1 : (spin * state->fine.count + state->symmetry.kmap[point]) * state->run->bands;
}

static double median(double *values, int64_t count) {
  qsort(values, (size_t)count, sizeof *values, fs_compare_doubles);
  return count ? values[count / 2] : 0.0;
}

static int check_energy_zero(const refit *state) {
  const fermisolve_dft_run *run = state->run;
  const int64_t rows = run->spins * run->bands;
  double *differences = fs_allocate(2 * run->extra_count * rows, sizeof *differences);
  if (!differences) return fs_out_of_memory("the extra levels");
  double *doubts = differences + run->extra_count * rows;
  int64_t count = 0;
  for (int64_t i = 0; i < run->extra_count * rows; i++) {
    const int64_t place = place_of(state, run->extra_kpoints + 3 * (i / rows), i % rows / run->bands);
    if (place < 0 || isnan(run->extra_levels[i])) continue;
    differences[count] = run->extra_levels[i] - state->fine.levels[place + i % run->bands];
    doubts[count++] = state->fine.doubts[place + i % run->bands];
  }
  const double offset = median(differences, count);
  const double allowed = OTHER_ZERO + median(doubts, count);
  free(differences);
  if (fabs(offset) <= allowed) return 0;
  return fs_refuse("the extra levels lie %.3g eV from the run's, so they have another energy zero; run them "
                   "non-self-consistently from the run's own density",
                   offset);
}

static void take_true_levels(const refit *state, const double *kpoint, int64_t spin, const double *levels) {
  const int64_t place = place_of(state, kpoint, spin);
  for (int64_t band = 0; place >= 0 && band < state->run->bands; band++) {
    if (isnan(levels[band])) continue;
    state->fine.levels[place + band] = levels[band];
    state->fine.doubts[place + band] = 0;
  }
}

static int fit_finer_mesh(refit *state, const fermisolve_bands *first, double multiplier,
                          fermisolve_bands **model) {
  const fermisolve_dft_run *run = state->run;
  FS_TRY(find_finer_mesh(first, state));
  FS_TRY(fermisolve_bands_on_mesh(first, state->symmetry.mesh.divisions, &state->fine));
  fermisolve_dft_run finer = *run;
  finer.kpoint_count = state->fine.count;
  finer.kpoints = state->fine.kpoints;
  finer.weights = NULL;
  finer.levels = state->fine.levels;
  FS_TRY(fs_unfold(&finer, FS_INFINITY, &state->symmetry));
  if (!state->symmetry.kmap || !state->symmetry.keeps_mesh)
    return fs_refuse("the mesh of the extra k-points lacks some of the crystal's symmetry");
  FS_TRY(check_energy_zero(state));

  for (int64_t spin = 0; spin < run->spins; spin++) {
    for (int64_t k = 0; k < run->extra_count; k++)
      take_true_levels(state, run->extra_kpoints + 3 * k, spin,
                       run->extra_levels + (k * run->spins + spin) * run->bands);
    for (int64_t k = 0; k < run->kpoint_count; k++)
      take_true_levels(state, run->kpoints + 3 * k, spin,
                       run->levels + (spin * run->kpoint_count + k) * run->bands);
  }
  return fs_fit_own_points(&finer, &state->symmetry, multiplier, state->fine.doubts, model);
}

int fs_refit(const fermisolve_dft_run *run, const fermisolve_bands *first, double multiplier,
             fermisolve_bands **model) {
  refit state = {.run = run};
  const int error = fit_finer_mesh(&state, first, multiplier, model);
  fermisolve_sampled_bands_free(&state.fine);
  free(state.symmetry.kmap);
  return error;
}

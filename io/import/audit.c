#include "io/import/audit.h"
#include "io/import/mesh.h"
#include "io/import/parts.h"

/* The worst over a run's parts. */
typedef struct {
  double occupation; /* the largest difference from the stored ones */
  double count;      /* electrons too many at the program's Fermi level, beyond what its digits explain */
} disagreement;

static fermisolve_problem problem_of(const fs_native *run, const double *weights, double electrons,
                                     double kT) {
  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.length = run->levels.count;
  problem.levels = run->levels.values;
  problem.weights = weights;
  problem.electrons.value = electrons;
  problem.kT.value = kT;
  return problem;
}

/* A run that is not self-consistent may store zeros. */
static bool has_occupations(const fs_native *run) {
  return fs_stored_count(run, 0) > 0;
}

static int compare_part(fermisolve_context *solver, const fs_native *run, int part, bool at_own_level,
                        disagreement *found) {
  double *weights = fs_weights_of(run, part);
  double *ours = fs_allocate(run->levels.count, sizeof *ours);
  double excess = 0;
  double slope = 0;
  fermisolve_problem problem = problem_of(run, weights, fs_electrons_of(run, part), fs_width_of(run, part));
  problem.smearing = (int)fs_larger(0, run->smearing);
  problem.order = run->order;
  problem.mu.value = run->fermi[part];
  problem.mu_given = at_own_level && problem.kT.value > 0 && isfinite(run->fermi[part]);
  int error =
      weights && ours
          ? fermisolve_solve_columns(solver, &problem,
                                     (fermisolve_column[]){{"excess", &excess}, {"dn_dmu", &slope}}, 2, ours)
          : fs_out_of_memory("levels");
  if (problem.mu_given &&
      fabs(excess) > fmax(fabs(found->count), 1e-3 + 2 * fabs(slope) * (run->resolution + 1e-6)))
    found->count = excess;
  for (int64_t i = 0, count = has_occupations(run) ? run->levels.count : 0; !error && i < count; i++)
    if (weights[i] > 0)
      found->occupation = fmax(found->occupation, fabs(ours[i] - run->occupations.values[i]));
  free(weights);
  free(ours);
  return error;
}

static int compare(fermisolve_context *solver, const fs_native *run, bool at_own_level, disagreement *found) {
  *found = (disagreement){0};
  FS_TRY(compare_part(solver, run, 0, at_own_level, found));
  return run->split ? compare_part(solver, run, 1, at_own_level, found) : 0;
}

/* What printing the levels and the occupations would explain. */
static double tolerance(const fs_native *run) {
  return 5e-4 + (fs_width_of(run, 0) > 0 ? 1.5 * run->resolution / run->width : 0);
}

static int settle_width(fermisolve_context *solver, fs_native *run, disagreement *best) {
  fs_native trial = *run;
  const bool agrees = best->occupation <= tolerance(run) && best->count == 0;
  if (agrees || run->smearing == FS_FIXED || !has_occupations(run)) return 0;
  for (int64_t i = 0; i < run->other_widths.count; i++) {
    disagreement found;
    trial.width = run->other_widths.values[i];
    FS_TRY(compare(solver, &trial, true, &found));
    if (found.occupation > fmin(tolerance(&trial), best->occupation)) continue;
    *best = found;
    run->width = trial.width;
  }
  return 0;
}

/* The moment was fixed if a Fermi level for each spin explains the occupations far better than one for both.
 */
static int settle_moment(fermisolve_context *solver, fs_native *run) {
  const double digits = run->resolution > 0 ? 1e4 : 1e8;
  fs_native trial = *run;
  disagreement one;
  disagreement two;
  if (!run->moment_unstated || run->spins != 2 || run->split || !has_occupations(run)) return 0;
  FS_TRY(compare(solver, run, false, &one));
  if (one.occupation < (run->resolution > 0 ? tolerance(run) : 1e-6)) return 0;
  trial.split = FS_FIXED_MOMENT;
  trial.moment = round((fs_stored_count(run, 0) - fs_stored_count(run, 1)) * digits) / digits;
  trial.fermi[1] =
      run->smearing == FS_FIXED ? FS_NAN : run->fermi[0]; /* ABINIT keeps the level that it found last */
  trial.fermi[0] = FS_NAN;
  FS_TRY(compare(solver, &trial, false, &two));
  if (two.occupation < one.occupation / 20 && fabs(trial.moment) <= run->electrons) *run = trial;
  return 0;
}

/* How far a full level of one spin lies above an empty one of another. */
static double inversion(const fs_native *run, int64_t full_spin, int64_t empty_spin) {
  const int64_t per_spin = run->levels.count / 2;
  double highest = -FS_INFINITY;
  double lowest = FS_INFINITY;
  for (int64_t i = 0; i < per_spin; i++) {
    if (run->weights.values[i / run->bands] == 0) continue;
    if (run->occupations.values[full_spin * per_spin + i] > 0.5)
      highest = fmax(highest, run->levels.values[full_spin * per_spin + i]);
    if (run->occupations.values[empty_spin * per_spin + i] < 0.5)
      lowest = fmin(lowest, run->levels.values[empty_spin * per_spin + i]);
  }
  return highest - lowest;
}

static int audit_without_smearing(const fs_reading *reading, fermisolve_context *solver, const char *name,
                                  fs_native *run) {
  fs_native trial = *run;
  if (!run->moment_unstated || run->spins != 2 || !has_occupations(run)) return 0;
  trial.smearing = reading->options->smearing;
  trial.order = reading->options->order;
  trial.width = reading->options->width;
  if (trial.smearing != FS_FOREIGN && !fs_is_tetrahedral(trial.smearing) && trial.width >= 0)
    FS_TRY(settle_moment(solver, &trial));
  run->split = trial.split;
  run->moment = trial.moment;
  if (!run->split && fmax(inversion(run, 0, 1), inversion(run, 1, 0)) >
                         0.1 + 2 * fmax(0, fmax(inversion(run, 0, 0), inversion(run, 1, 1))))
    fs_warn(reading->warnings, name,
            "its spins are filled to different levels, as with a fixed moment, but they share one Fermi "
            "level here; give the run's own smearing and width, or import a file that states the moment");
  return 0;
}

/* In an insulator VASP may move its Fermi level to the valence top after it has filled the levels. */
static bool fills_whole_levels(const fs_native *run) {
  for (int64_t i = 0; i < run->occupations.count; i++)
    if (fabs(run->occupations.values[i] - round(run->occupations.values[i])) > 0.05) return false;
  return true;
}

static void warn_of_count(const fs_reading *reading, const char *name, double excess) {
  fs_warn(reading->warnings, name,
          "the file's own Fermi level and width give %.4g electrons too %s, so mu will differ from it; "
          "check whether the run had a second chemical potential or constrained occupations, or took its "
          "Fermi level from another run",
          fabs(excess), excess > 0 ? "many" : "few");
}

/* Only the count is checked, where the file has its mesh. VASP stops up to 1 meV from the root, and a flat
 * band makes the count jump, so it must be met within 2 meV of the file's Fermi level. */
static int audit_tetrahedra(const fs_reading *reading, fermisolve_context *solver, const char *name,
                            const fs_native *run) {
  if (run->split || !isfinite(run->fermi[0])) return 0;
  const double around_fermi[2] = {run->fermi[0] - 2e-3, run->fermi[0] + 2e-3};
  double excess[2] = {0, 0};
  fermisolve_mesh mesh = {0};
  fermisolve_problem problem = problem_of(run, NULL, run->electrons, fs_width_of(run, 0));
  problem.smearing = run->smearing;
  problem.mesh = &mesh;
  problem.points = 2;
  problem.mu_axis = (fermisolve_axis){.values = around_fermi, .count = 2, .repeat = 1};
  int error = fs_find_mesh(run, &mesh);
  if (!error)
    error = fermisolve_solve_columns(solver, &problem, &(fermisolve_column){.name = "excess", .data = excess},
                                     1, NULL);
  fs_imported_mesh_free(&mesh);
  if (excess[0] > 1e-3 || excess[1] < -1e-3) warn_of_count(reading, name, 0.5 * (excess[0] + excess[1]));
  return error == FERMISOLVE_ERROR_ARGUMENT || error == FERMISOLVE_ERROR_UNAVAILABLE ? 0 : error;
}

/* One result of a run with one Fermi level: at `mu`, or if that is NaN, at its count. */
static int result_of(fermisolve_context *solver, const fs_native *run, double mu, fermisolve_column column) {
  double *weights = fs_weights_of(run, 0);
  if (!weights) return fs_out_of_memory("levels");
  fermisolve_problem problem = problem_of(run, weights, run->electrons, run->width);
  problem.smearing = run->smearing;
  problem.order = run->order;
  problem.mu.value = mu;
  problem.mu_given = !isnan(mu);
  const int error = fermisolve_solve_columns(solver, &problem, &column, 1, NULL);
  free(weights);
  return error;
}

/* Without occupations, -TS tells which of the widths that print alike was used. The printed one stays unless
 * it misses by more than rounding the levels explains. */
static int settle_width_by_entropy(fermisolve_context *solver, fs_native *run) {
  if (has_occupations(run) || run->split || fabs(run->entropy_term) < 1e-5) return 0;
  fs_native trial = *run;
  double least_miss = FS_INFINITY;
  for (int64_t i = -1; i < run->other_widths.count; i++) {
    double entropy;
    trial.width = i < 0 ? run->width : run->other_widths.values[i];
    FS_TRY(result_of(solver, &trial, FS_NAN, (fermisolve_column){.name = "entropy", .data = &entropy}));
    const double miss = fabs(trial.width * entropy / run->entropy_term + 1);
    if (i < 0 && miss * trial.width < run->resolution + 1e-3 * trial.width) return 0;
    if (!(miss < least_miss)) continue;
    least_miss = miss;
    run->width = trial.width;
  }
  return 0;
}

/* A count that is printed with two decimals hides a light doping, which only the Fermi level shows. That is
 * taken for one if the count there is off to the same side whichever way the levels and the width were
 * rounded, and the printed count gives another mu. */
static int settle_count(fermisolve_context *solver, fs_native *run) {
  if (!(run->count_rounding > 0 && run->width > 0 && isfinite(run->fermi[0])) || run->split) return 0;
  double mu;
  int64_t status;
  FS_TRY(result_of(solver, run, FS_NAN, (fermisolve_column){.name = "mu", .data = &mu}));
  FS_TRY(result_of(solver, run, FS_NAN, (fermisolve_column){.name = "status", .data = &status}));
  if (status != FERMISOLVE_STATUS_OK || fabs(mu - run->fermi[0]) < 10 * run->resolution) return 0;

  double excess;
  FS_TRY(result_of(solver, run, run->fermi[0], (fermisolve_column){.name = "excess", .data = &excess}));
  const double search_tolerance = 1e-8; /* pw.x stops at 1e-10, anywhere in a gap */
  if (!(fabs(excess) > search_tolerance && fabs(excess) < 1.1 * run->count_rounding)) return 0;
  fs_native trial = *run;
  for (int corner = 0; corner < 4; corner++) {
    const double fermi = run->fermi[0] + (corner % 2 ? run->resolution : -run->resolution);
    double other;
    if (run->other_widths.count)
      trial.width = run->other_widths.values[corner < 2 ? 0 : run->other_widths.count - 1];
    FS_TRY(result_of(solver, &trial, fermi, (fermisolve_column){.name = "excess", .data = &other}));
    if (!(other * excess > 0)) return 0;
  }
  run->electrons += excess;
  run->excess += excess;
  return 0;
}

/* VASP may print a Fermi level a little apart from the one at which it filled the levels. This looks for that
 * one, within a width, on a grid that it then narrows. */
static int compare_at_nearby_level(fermisolve_context *solver, const fs_native *run, disagreement *best) {
  fs_native trial = *run;
  double centre = run->fermi[0];
  for (int round = 1; round <= 6 && !run->split && isfinite(centre); round++) {
    const double step = fs_width_of(run, 0) * pow(0.25, round);
    const double start = centre - 4 * step;
    for (int i = 0; i <= 8; i++) {
      disagreement found;
      trial.fermi[0] = start + i * step;
      FS_TRY(compare(solver, &trial, true, &found));
      if (found.occupation >= best->occupation) continue;
      best->occupation = found.occupation;
      centre = trial.fermi[0];
    }
  }
  return 0;
}

int fs_audit(const fs_reading *reading, fermisolve_context *solver, const char *name, fs_native *run) {
  disagreement found;
  if (fs_is_tetrahedral(run->smearing)) return audit_tetrahedra(reading, solver, name, run);
  if (run->smearing == FS_FOREIGN) return audit_without_smearing(reading, solver, name, run);
  FS_TRY(settle_moment(solver, run));
  FS_TRY(compare(solver, run, true, &found));
  FS_TRY(settle_width(solver, run, &found));
  FS_TRY(settle_width_by_entropy(solver, run));
  FS_TRY(settle_count(solver, run));
  FS_TRY(compare(solver, run, true, &found));
  if (found.occupation > 4 * tolerance(run) && fills_whole_levels(run))
    FS_TRY(compare(solver, run, false, &found));
  if (found.occupation > 4 * tolerance(run) && found.count == 0)
    FS_TRY(compare_at_nearby_level(solver, run, &found));
  if (found.count != 0)
    warn_of_count(reading, name, found.count);
  else if (found.occupation > 4 * tolerance(run))
    fs_warn(reading->warnings, name,
            "the stored occupations differ by up to %.2g from those of its %s, so the results describe "
            "another filling; check whether the run had excited or constrained occupations",
            found.occupation, run->method);
  return 0;
}

int fs_fill_bands(fermisolve_context *solver, const fs_native *run, const double *weights, double electrons,
                  fs_band_filling *filling) {
  fermisolve_problem problem = problem_of(run, weights, electrons, 0);
  double mu;
  double vbm;
  double cbm;
  FS_TRY(fermisolve_solve_columns(solver, &problem,
                                  (fermisolve_column[]){{"mu", &mu}, {"vbm", &vbm}, {"cbm", &cbm}}, 3, NULL));
  *filling = (fs_band_filling){.gap = cbm - vbm, .metal = false};
  if (filling->gap > 1 && run->weights.count >= 16)
    return 0; /* no band crosses so wide a gap unseen on such a mesh */
  for (int64_t row = 0, first = -1; row < run->spins * run->weights.count; row++) {
    int64_t filled = 0;
    for (int64_t i = row * run->bands; i < (row + 1) * run->bands; i++)
      filled += weights[i] > 0 && run->levels.values[i] < mu;
    if (row % run->weights.count == 0) first = -1;
    if (run->weights.values[row % run->weights.count] == 0) continue;
    if (first >= 0 && filled != first) filling->metal = true;
    first = filled;
  }
  return 0;
}

/* The reference's tetrahedron methods: the searches for mu, and the results. */
#include "reference/mesh_sums.h"

/* A count to fill at kT = 0, in states. */
typedef struct {
  fs_real base, extra; /* it is their sum */
  fs_real slack;       /* a gap whose count is this near will do */
  fs_real low, high;   /* mu lies between them */
} cold_target;

/* The count at mu less the target. Where whole bands hold the count, only the cut tetrahedra say on which
 * side of mu their gap lies. */
static fs_real cold_error(const fs_mesh *mesh, const cold_target *target, const fs_mesh_totals *totals) {
  const fs_real of_full = (totals->full - target->base) - target->extra;
  const bool whole_bands_hold_it = totals->cuts && fabsl(of_full) <= target->slack &&
                                   fabsl(remainderl(totals->full, mesh->total)) <= target->slack &&
                                   fabsl(totals->partial) <= 1e3L * target->slack;
  return (whole_bands_hold_it ? 0 : of_full) + totals->partial;
}

/* Next to a gap the count is so flat that Newton's method would creep. */
static bool is_near_gap(const fs_mesh *mesh, const cold_target *target, const fs_mesh_totals *totals,
                        fs_real error) {
  const fs_real past_whole_bands = remainderl(totals->full + totals->partial, mesh->total);
  return fabsl(error) <= 1e3L * target->slack && fabsl(past_whole_bands) <= 2e3L * target->slack;
}

/* Sets at->mu and at->flat_filling, and returns whether mu is the middle of a gap. It halves down to
 * neighbouring long doubles, with a Newton step where that stays inside. *totals are the last sums. */
static bool fill_cold(fs_mesh_evaluation *at, cold_target target, fs_mesh_totals *totals) {
  enum { MOST_ROUNDS = 4000 };
  at->mu = (target.low + target.high) / 2;
  for (int round = 1;; round++) {
    *totals = fs_sum_over_mesh(at);
    const fs_real error = cold_error(at->mesh, &target, totals);
    if (!totals->cuts && totals->flat == 0 && fabsl(error) <= target.slack) {
      at->mu = (totals->below + totals->above) / 2;
      return true;
    }
    const fs_real margin = totals->cuts ? 0 : target.slack;
    if (totals->flat > 0 && error < -margin && error + totals->flat > margin) {
      at->flat_filling = -error / totals->flat;
      return false;
    }

    const bool too_few = error + totals->flat / 2 < 0;
    if (too_few)
      target.low = at->mu;
    else
      target.high = at->mu;
    const bool near_gap = is_near_gap(at->mesh, &target, totals, error);
    const bool must_halve = round % 3 == 0;
    const fs_real newton = at->mu - error / totals->density;
    fs_real next = (target.low + target.high) / 2;
    if (!must_halve && !near_gap && newton > target.low && newton < target.high) next = newton;
    const double rounded = (double)next; /* flat tetrahedra lie at doubles */
    if (must_halve && rounded > target.low && rounded < target.high) next = rounded;

    const bool converged = !near_gap && fabsl(newton - at->mu) <= 1e-17L * fabsl(at->mu) + 1e-19L;
    if (converged || !(next > target.low && next < target.high) || round > MOST_ROUNDS) {
      at->flat_filling = too_few ? 1 : 0;
      return false;
    }
    at->mu = next;
  }
}

/* Newton's method on the logarithms of electrons and holes, inside a bracket. */
static void fill_warm(fs_mesh_evaluation *at, fs_real excess) {
  fs_real low = at->mu - 2000 * at->kT;
  fs_real high = at->mu + 2000 * at->kT;
  for (int round = 0; round < 300; round++) {
    const fs_mesh_totals totals = fs_sum_over_mesh(at);
    const fs_real electrons = totals.n + fmaxl(-excess, 0);
    const fs_real holes = totals.p + fmaxl(excess, 0);
    if (electrons == holes) return;
    if (electrons < holes)
      low = at->mu;
    else
      high = at->mu;

    const fs_real error = logl(electrons / holes);
    fs_real step = -error * fmaxl(electrons, holes) / totals.density * at->kT;
    const fs_real longest = 0.5L * fabsl(error) * at->kT * (1 + round);
    if (round < 3 || fabsl(error) > 1) step = fmaxl(fminl(step, longest), -longest);
    if (!(at->mu + step >= low && at->mu + step <= high)) step = (low + high) / 2 - at->mu;
    at->mu += step;
    if (fabsl(step) < 1e-11L * at->kT) return;
  }
}

/* As Quantum ESPRESSO does it: a group that reaches the last band is left alone, since it may go on. */
static void average_close_levels(const fs_system *system, int bands, double within) {
  for (int64_t first = 0; first < system->length; first += bands) {
    double *f = system->occupations + first;
    for (int band = 0; band < bands; band++) {
      const double level = fs_level_at(system, first + band);
      double sum = f[band];
      int end = band + 1;
      for (; end < bands && fabs(fs_level_at(system, first + end) - level) < within; end++) sum += f[end];
      for (int i = band; end < bands && i < end; i++) f[i] = sum / (end - band);
    }
  }
}

int fs_reference_mesh_status(const fs_system *system, const fs_point *point, const fs_method *method) {
  for (int64_t i = 0; i < system->length; i++)
    if (!isfinite(fs_level_at(system, i))) return FERMISOLVE_STATUS_BAD_LEVEL;
  const fs_real count = (fs_real)point->electrons + point->excess;
  if (!(point->kT >= 0 && isfinite(point->kT))) return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (method->mu_given && !isfinite(point->mu)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  if (method->mu_given && isnan(point->electrons)) return FERMISOLVE_STATUS_OK;
  if (!(point->electrons >= 0 && count >= 0 && isfinite(count))) return FERMISOLVE_STATUS_BAD_ELECTRONS;

  const int64_t rows = system->length / method->mesh->kpoints;
  const fs_real capacity = (fs_real)method->mesh->unit * method->mesh->total * rows;
  fs_real room = capacity - count;
  if (fabsl(room) <= method->tolerance * count) room = 0;
  if (fabsl(capacity - point->electrons) <= method->tolerance * point->electrons) room = -point->excess;
  if (room < 0) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  if (method->mu_given) return FERMISOLVE_STATUS_OK;
  if (count == 0) return FERMISOLVE_STATUS_EMPTY;
  return room == 0 ? FERMISOLVE_STATUS_FULL : FERMISOLVE_STATUS_OK;
}

/* Where results go, each with what it may be off by. */
typedef struct {
  double *of, *allowed;
} result_row;

static void put(result_row row, int column, fs_real value, fs_real allowance) {
  row.of[column] = (double)value;
  row.allowed[column] = (double)allowance;
}

static fs_real electrons_at(const fs_mesh_evaluation *at, const fs_mesh_totals *totals) {
  return at->mesh->unit * (totals->full + totals->partial + totals->flat * at->flat_filling);
}

/* The allowances are those of docs/tetrahedra.md. In a metal, rounding the count moves mu too. */
static void put_basic_results(const fs_mesh_evaluation *at, const fs_mesh_totals *totals, result_row row) {
  const fs_real unit = at->mesh->unit;
  const bool warm = at->kT > 0;
  fs_real mu_allowance = warm ? 1e-9L : 1e-12L * fmaxl(fabsl(at->mu), 1);
  if (totals->cuts && at->vbm == at->cbm) mu_allowance += 8 * DBL_EPSILON * totals->full / totals->density;
  const fs_real energy_scale = unit * (totals->energy_magnitude + (totals->cuts ? totals->density : 0));
  put(row, FS_RESULT_MU, at->mu, mu_allowance);
  put(row, FS_RESULT_ENERGY, unit * totals->energy, (warm ? 1e-9L : 1e-11L) * energy_scale + 1e-280L);
  put(row, FS_RESULT_ENTROPY, unit * totals->entropy, 1e-7L * unit * totals->entropy + 1e-280L);
  put(row, FS_RESULT_FREE_ENERGY, unit * (totals->energy - at->kT * totals->entropy), NAN);
  put(row, FS_RESULT_RESIDUAL, 0, NAN);
}

static void put_results_at_mu(const fs_mesh_evaluation *at, const fs_mesh_totals *totals, fs_real excess,
                              result_row row) {
  const fs_real electrons = electrons_at(at, totals);
  const fs_real free_energy = at->mesh->unit * (totals->energy - at->kT * totals->entropy);
  put(row, FS_RESULT_ELECTRONS, electrons, 1e-9L * electrons + 1e-280L);
  put(row, FS_RESULT_EXCESS, excess, NAN);
  put(row, FS_RESULT_GRAND_POTENTIAL, free_energy - at->mu * electrons, NAN);
}

/* `excess` is NaN if there is no count, and so no neutral filling. */
static void put_properties(const fs_mesh_evaluation *at, const fs_mesh_totals *totals, fs_real excess,
                           result_row row) {
  const fs_real unit = at->mesh->unit;
  const bool warm = at->kT > 0;
  const bool flat_band_partly_filled = totals->flat * at->flat_filling * (1 - at->flat_filling) > 0;
  if (warm)
    put(row, FS_RESULT_DN_DMU, unit * totals->density / at->kT,
        1e-7L * unit * totals->density / at->kT + 1e-270L);
  else
    put(row, FS_RESULT_DN_DMU, flat_band_partly_filled ? INFINITY : unit * totals->density, NAN);
  fs_real variance = 0;
  if (totals->second_moment > 0)
    variance = totals->second_moment - totals->first_moment * totals->first_moment / totals->density;
  put(row, FS_RESULT_HEAT_CAPACITY, unit * variance, 1e-7L * unit * totals->second_moment + 1e-270L);
  if (isnan(excess)) return;

  fs_real carrier_allowance = 1e-280L;
  if (!warm) carrier_allowance += 1e-7L * fabsl(excess);
  if (at->vbm == at->cbm) carrier_allowance += 1e-13L * electrons_at(at, totals);
  put(row, FS_RESULT_VBM, at->vbm, 1e-9L);
  put(row, FS_RESULT_CBM, at->cbm, 1e-9L);
  put(row, FS_RESULT_N, warm ? unit * totals->n : fmaxl(excess, 0),
      1e-7L * unit * totals->n + carrier_allowance);
  put(row, FS_RESULT_P, warm ? unit * totals->p : fmaxl(-excess, 0),
      1e-7L * unit * totals->p + carrier_allowance);
}

/* It only serves a warning, so it is 0 if memory is short. */
static double edge_shift(const fs_mesh_evaluation *at, fs_real filled_states) {
  const int count = at->mesh->spins * at->bands;
  fs_band *rows = at->mesh->points == FS_STENCIL ? fs_allocate(count, sizeof *rows) : NULL;
  if (!rows) return 0;
  for (int row = 0; row < count; row++) rows[row] = fs_range_of_row(at, row);
  const double shift =
      fs_edge_shift_of_fit(rows, at->mesh->spins, at->bands, (double)(filled_states / at->mesh->total),
                           (double)at->vbm, (double)at->cbm);
  free(rows);
  return shift;
}

/* Sets the band edges, and returns the states of the neutral filling: NaN without a count, and in a gap
 * exactly those below it. */
static fs_real fill_neutral(fs_mesh_evaluation *at, const fs_point *point, cold_target target) {
  fs_mesh_totals totals;
  if (isnan(target.base)) {
    at->vbm = point->mu;
    at->cbm = point->mu;
    return target.base;
  }
  const bool in_gap = fill_cold(at, target, &totals);
  at->vbm = in_gap ? totals.below : at->mu;
  at->cbm = in_gap ? totals.above : at->mu;
  return in_gap ? totals.full : target.base;
}

/* Sets mu and all else that the last sums need, and returns the states of the neutral filling. */
static fs_real find_mu(fs_mesh_evaluation *at, const fs_point *point, const fs_method *method, int status) {
  fs_real lowest = INFINITY;
  fs_real highest = -INFINITY;
  for (int64_t i = 0; i < at->system->length; i++) {
    lowest = fminl(lowest, fs_level_at(at->system, i));
    highest = fmaxl(highest, fs_level_at(at->system, i));
  }
  const fs_real margin = highest - lowest + 1; /* for the fitted corners */
  cold_target target = {
      .base = point->electrons / (fs_real)at->mesh->unit, .low = lowest - margin, .high = highest + margin};
  target.slack = fmaxl(method->tolerance, 2 * DBL_EPSILON) * target.base;
  target.base = fill_neutral(at, point, target);
  const fs_real neutral_filling = at->vbm == at->cbm ? at->flat_filling : 0;

  fs_mesh_totals unused;
  target.extra = point->excess / (fs_real)at->mesh->unit;
  target.slack = 1e-13L * fabsl(target.extra);
  if (status == FERMISOLVE_STATUS_OK && point->excess != 0) fill_cold(at, target, &unused);
  if (status == FERMISOLVE_STATUS_EMPTY) at->mu = -INFINITY;
  if (status == FERMISOLVE_STATUS_FULL) at->mu = INFINITY;
  if (method->mu_given) at->mu = point->mu;
  if (status != FERMISOLVE_STATUS_OK || method->mu_given) at->flat_filling = 0.5L;

  if (status == FERMISOLVE_STATUS_OK && fs_is_warm(point->kT, (double)fmaxl(-lowest, highest))) {
    at->kT = point->kT;
    at->pivot = isfinite(at->cbm) ? at->cbm : at->vbm + margin;
    at->flat_filling = neutral_filling;
    if (!method->mu_given) fill_warm(at, target.extra);
  }
  return target.base;
}

static fs_real excess_at_mu(const fs_mesh_evaluation *at, const fs_mesh_totals *totals,
                            fs_real neutral_states) {
  if (isnan(neutral_states)) return NAN;
  if (at->kT > 0) return at->mesh->unit * (totals->n - totals->p);
  return at->mesh->unit * (((totals->full - neutral_states) + totals->flat / 2) + totals->partial);
}

void fs_reference_tetrahedra(const fs_system *system, const fs_point *point, const fs_method *method,
                             fs_results *results, fs_allowance *allowance) {
  const int status = fs_reference_mesh_status(system, point, method);
  *results = fs_blank_results(status);
  *allowance = fs_blank_allowance();
  for (int64_t i = 0; system->occupations && i < system->length; i++)
    system->occupations[i] = fs_is_solved(status) ? 0 : FS_NAN;
  if (!fs_is_solved(status)) return;

  fs_mesh_evaluation at = fs_mesh_evaluation_of(system, method->mesh);
  const fs_real neutral_states = find_mu(&at, point, method, status);
  at.occupying = system->occupations != NULL;
  const fs_mesh_totals totals = fs_sum_over_mesh(&at);
  if (at.occupying && at.mesh->share_within > 0)
    average_close_levels(system, at.bands, at.mesh->share_within);

  const result_row row = {.of = results->of, .allowed = allowance->of};
  const fs_real excess = method->mu_given ? excess_at_mu(&at, &totals, neutral_states) : point->excess;
  put_basic_results(&at, &totals, row);
  if (method->mu_given) put_results_at_mu(&at, &totals, excess, row);
  if (method->properties) put_properties(&at, &totals, excess, row);
  results->of[FS_RESULT_EDGE_SHIFT] = edge_shift(&at, neutral_states);
}

/* A bound on the electrons below at->mu, from above if `upper`. Rows that cross it are counted through unless
 * that is dear. */
static fs_real bound_count(const fs_mesh_evaluation *at, bool upper, bool *left_out) {
  enum { MOST_LEVELS_FETCHED = 4000000 };
  const fs_mesh *mesh = at->mesh;
  fs_real full_rows = 0;
  int64_t crossing_rows = 0;
  for (int row = 0; row < mesh->spins * at->bands; row++) {
    const fs_band band = fs_range_of_row(at, row);
    const double overshoot = mesh->points > 4 ? (band.most - band.least) / 2 : 0; /* of the fitted corners */
    const bool full = band.most + overshoot < at->mu;
    left_out[row] = full || band.least - overshoot > at->mu;
    if (full) full_rows++;
    if (!left_out[row]) crossing_rows++;
  }
  if (!crossing_rows || crossing_rows * mesh->tetrahedra * mesh->points > MOST_LEVELS_FETCHED)
    return mesh->unit * mesh->total * (full_rows + (upper ? crossing_rows : 0));
  const fs_mesh_totals totals = fs_sum_over_mesh(at);
  return mesh->unit * (full_rows * mesh->total + totals.full + totals.partial + (upper ? totals.flat : 0));
}

int fs_reference_bracket(const fs_system *system, const fs_point *point, const fs_method *method, double mu,
                         fs_interval *counts) {
  const fs_mesh *mesh = method->mesh;
  fs_mesh_evaluation at = fs_mesh_evaluation_of(system, mesh);
  bool *left_out = fs_allocate((int64_t)mesh->spins * at.bands, sizeof *left_out);
  if (!left_out) return fs_out_of_memory("validation");
  at.left_out = left_out;

  /* A tail 25 kT away is 1e-11. */
  const double energy_margin = 25 * point->kT + 1e-9 * fmax(fabs(mu), 1);
  const double count_margin = (1e-10 + method->tolerance) * mesh->unit * mesh->total * mesh->spins * at.bands;
  at.mu = mu - energy_margin;
  counts->least = (double)(bound_count(&at, false, left_out) - count_margin);
  at.mu = mu + energy_margin;
  counts->most = (double)(bound_count(&at, true, left_out) + count_margin);
  free(left_out);
  return 0;
}

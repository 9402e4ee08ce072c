/* The reference's checks of the input, its kT = 0 filling, and its results. */
#include "common.h"
#include "numerics/publish.h"
#include "reference/search.h"

/* A step function: full below `level`, empty above, and `fill` at it. */
typedef struct {
  fs_real level, fill, vacancy;
  fs_real last_filled, first_vacant;
} filling;

static filling step_between(fs_real level, fs_real last_filled, fs_real first_vacant) {
  return (filling){.level = level,
                   .fill = 0.5L,
                   .vacancy = 0.5L,
                   .last_filled = last_filled,
                   .first_vacant = first_vacant};
}

static int by_energy(const void *a, const void *b) {
  double left = ((const fs_state *)a)->energy;
  double right = ((const fs_state *)b)->energy;
  return (left > right) - (left < right);
}

/* Keeps the states of positive weight, sorted, and returns the status that levels and weights earn. */
static int gather_states(const fs_system *system, fs_spectrum *s) {
  bool bad_level = false;
  fs_real lightest = INFINITY;
  fs_real total = 0;
  for (int64_t i = 0; i < system->length; i++) {
    fs_state state = {.energy = fs_level_at(system, i), .weight = fs_weight_at(system, i)};
    if (state.weight < 0 || !isfinite(state.weight)) return FERMISOLVE_STATUS_BAD_WEIGHT;
    if (state.weight == 0) continue;
    bad_level |= !isfinite(state.energy);
    s->states[s->count++] = state;
    lightest = fminl(lightest, state.weight);
    total += state.weight;
  }
  if (bad_level) return FERMISOLVE_STATUS_BAD_LEVEL;
  /* e^-50 is beyond long double, and e^50 more covers the polynomial of any Hermite series. */
  s->horizon = (s->smearing == FERMISOLVE_FERMI_DIRAC ? 50 : 100) + logl(total / lightest);
  qsort(s->states, (size_t)s->count, sizeof *s->states, by_energy);
  return FERMISOLVE_STATUS_OK;
}

static void find_shell(fs_spectrum *s, fs_real tolerance) {
  fs_real window = tolerance * s->electrons;
  fs_total surplus = {-s->electrons, 0};
  for (int64_t i = 0; i <= s->count; i++) {
    fs_real lower = i > 0 ? s->states[i - 1].energy : -FS_INFINITY;
    fs_real upper = i < s->count ? s->states[i].energy : FS_INFINITY;
    if (lower < upper && fabsl(surplus.sum + surplus.lost) <= window) {
      if (!s->has_shell) s->from = lower;
      s->to = upper;
      s->has_shell = true;
    }
    if (i < s->count) fs_total_add(&surplus, s->states[i].weight);
  }
  double middle = (double)((s->from + s->to) / 2);
  while (s->has_shell && s->middle < s->count &&
         (s->states[s->middle].energy < middle || s->states[s->middle].energy <= s->from))
    s->middle++;
}

static int classify(const fs_spectrum *s, fs_real tolerance) {
  fs_real count = s->electrons + s->excess;
  if (s->kT < 0 || !isfinite(s->kT)) return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (s->electrons < 0 || count < 0 || !isfinite(count)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  if (count == 0) return FERMISOLVE_STATUS_EMPTY;
  bool closed_at_top = s->has_shell && s->middle == s->count;
  fs_real room = fs_reference_surplus(s, s->count, closed_at_top);
  if (fabsl(room) <= (closed_at_top ? 0 : tolerance * count)) return FERMISOLVE_STATUS_FULL;
  return room > 0 ? FERMISOLVE_STATUS_OK : FERMISOLVE_STATUS_BAD_ELECTRONS;
}

static filling fill_levels(const fs_spectrum *s, bool closed) {
  int64_t low = 0;
  int64_t high = s->count; /* finds the most states that the count fills */
  while (low < high) {
    int64_t middle = (low + high + 1) / 2;
    if (fs_reference_surplus(s, middle, closed) <= 0)
      low = middle;
    else
      high = middle - 1;
  }
  if (low == s->count)
    return (filling){.level = INFINITY,
                     .fill = 1,
                     .vacancy = 0,
                     .last_filled = low ? s->states[low - 1].energy : -FS_INFINITY,
                     .first_vacant = INFINITY};
  fs_real level = s->states[low].energy;
  while (low > 0 && s->states[low - 1].energy == level) low--;
  while (high < s->count && s->states[high].energy == level) high++;
  fs_real taken = -fs_reference_surplus(s, low, closed);
  fs_real left = fs_reference_surplus(s, high, closed);
  if (taken > 0)
    return (filling){.level = level,
                     .fill = taken / (taken + left),
                     .vacancy = left / (taken + left),
                     .last_filled = level,
                     .first_vacant = level};
  fs_real last = low > 0 ? s->states[low - 1].energy : -FS_INFINITY;
  return step_between((last + level) / 2, last, level);
}

static fs_values step_values(const filling *step, fs_real e) {
  if (e < step->level) return (fs_values){.filled = 1};
  if (e > step->level) return (fs_values){.vacant = 1};
  if (isnan(step->level)) return (fs_values){0};
  const fs_real f = step->fill;
  const fs_real v = step->vacancy;
  const fs_real log_f = f < v ? logl(f) : log1pl(-v);
  const fs_real log_v = v < f ? logl(v) : log1pl(-f);
  return (fs_values){.filled = f, .vacant = v, .entropy = -f * log_f - v * log_v};
}

/* `step` is NULL at kT > 0. */
static fs_values values_at(const fs_spectrum *s, const filling *step, const fs_answer *answer, fs_real e) {
  if (isnan(e)) return (fs_values){.filled = NAN, .vacant = NAN, .density = NAN, .entropy = NAN};
  if (step) return step_values(step, e);
  return fs_reference_smearing(s->smearing, s->order, ((e - s->anchor) - answer->offset) / s->kT, 0);
}

/* How much rounding the inputs, and the uncertainty of mu, would move a level's w f. */
static fs_real rounding_error(const fs_spectrum *s, const fs_answer *answer, const fs_state *state,
                              fs_real density) {
  if (density == 0) return 0;
  const fs_real x = ((state->energy - s->anchor) - answer->offset) / s->kT;
  const fs_real x_error = answer->uncertainty + 4 * DBL_EPSILON * (fabs(state->energy) / s->kT + fabsl(x));
  return state->weight * fabsl(density) * x_error;
}

static bool is_monotone(const fs_spectrum *s) {
  return s->smearing == FERMISOLVE_FERMI_DIRAC || s->smearing == FERMISOLVE_GAUSSIAN;
}

static void observe(const fs_spectrum *s, const filling *step, const fs_answer *answer, bool mu_given,
                    double *of, double *allowed) {
  fs_real mu = step ? step->level : s->anchor + answer->offset;
  fs_real energy = 0;
  fs_real entropy = 0;
  fs_real electrons = 0;
  fs_real energy_slack = 1e-280L;
  fs_real entropy_slack = 1e-280L;
  fs_real count_slack = 1e-280L;
  for (const fs_state *state = s->states; state < s->states + s->count; state++) {
    fs_real e = state->energy;
    fs_real w = state->weight;
    fs_values values = values_at(s, step, answer, e);
    fs_real moved = rounding_error(s, answer, state, values.density);
    electrons += w * values.filled;
    energy += w * values.filled * e;
    entropy += w * values.entropy;
    count_slack += 1e-12L * fabsl(w * values.filled) + moved;
    energy_slack += 1e-12L * fabsl(w * values.filled * e) + moved * fabsl(e);
    entropy_slack += 1e-10L * fabsl(w * values.entropy) + (moved > 0 ? moved * fabsl(e - mu) / s->kT : 0);
  }
  of[FS_RESULT_MU] = (double)mu;
  of[FS_RESULT_ENERGY] = (double)energy;
  of[FS_RESULT_ENTROPY] = (double)entropy;
  of[FS_RESULT_FREE_ENERGY] = (double)(energy - s->kT * entropy);
  of[FS_RESULT_RESIDUAL] = 0;
  fs_real mu_slack = 1e-12L * fmaxl(fabsl(mu), s->kT);
  if (step && isfinite(mu))
    mu_slack += 4 * DBL_EPSILON * (fabsl(step->last_filled) + fabsl(step->first_vacant));
  if (!step && !mu_given) {
    fs_count count = fs_reference_count(s, s->smearing, answer->closed, answer->offset);
    of[FS_RESULT_RESIDUAL] = (double)(count.error * expl(-count.lift));
    mu_slack += answer->uncertainty * s->kT;
  }
  if (step || !is_monotone(s)) entropy_slack += 1e-13L * (mu_given ? fabsl(electrons) : s->electrons);
  allowed[FS_RESULT_MU] = (double)mu_slack;
  allowed[FS_RESULT_ENERGY] = (double)energy_slack;
  allowed[FS_RESULT_ENTROPY] = (double)entropy_slack;
  if (!mu_given) return;
  of[FS_RESULT_ELECTRONS] = (double)electrons;
  of[FS_RESULT_GRAND_POTENTIAL] = (double)(energy - s->kT * entropy - mu * electrons);
  allowed[FS_RESULT_ELECTRONS] = (double)count_slack;
}

/* The count at a given mu, less `electrons`. */
static double excess_at(const fs_spectrum *s, const filling *step, const fs_answer *answer) {
  int64_t below = 0;
  while (below < s->count && s->states[below].energy < s->anchor) below++;
  fs_total excess = {fs_reference_surplus(s, below, answer->closed), 0};
  for (int64_t i = 0; i < s->count; i++) {
    fs_values values = values_at(s, step, answer, s->states[i].energy);
    fs_total_add(&excess, s->states[i].weight * (i < below ? -values.vacant : values.filled));
  }
  return (double)(excess.sum + excess.lost);
}

/* A bound on the density and its derivatives. Those of a Hermite series are within a polynomial of the
 * Gaussian's density. */
static fs_real density_bound(const fs_spectrum *s, fs_real x, fs_real density) {
  if (is_monotone(s)) return density;
  const int half_degree = s->smearing > FERMISOLVE_COLD ? s->order + 1 : s->order;
  return expl(-x * x + 2 * fabsl(x)) * powl(1 + x * x, half_degree);
}

/* The properties are allowed 1e-9 of their terms' magnitudes, and what mu's own allowance would move them. */
static void add_properties(const fs_spectrum *s, const filling *step, const fs_answer *answer, double *of,
                           double *allowed) {
  fs_spectrum undoped = *s;
  undoped.excess = 0;
  filling neutral = isnan(s->electrons) ? step_between(NAN, NAN, NAN) : fill_levels(&undoped, s->has_shell);
  fs_real n = 0;
  fs_real p = 0;
  fs_real density = 0;
  fs_real mean = 0;
  fs_real spread = 0;
  fs_real n_slack = 0;
  fs_real p_slack = 0;
  fs_real density_slack = 0;
  fs_real spread_slack = 0;
  fs_real uncertainty = step ? 0 : allowed[FS_RESULT_MU] / s->kT;
  for (int64_t i = 0; i < s->count; i++) {
    fs_real e = s->states[i].energy;
    fs_real w = s->states[i].weight;
    fs_values now = values_at(s, step, answer, e);
    fs_values cold = step_values(&neutral, e);
    n += w * cold.vacant * now.filled;
    p += w * cold.filled * now.vacant;
    density += w * now.density;
    mean += w * now.density * (e - s->anchor);
    fs_real x = step ? 0 : ((e - s->anchor) - answer->offset) / s->kT;
    fs_real size = step ? 0 : density_bound(s, x, now.density);
    fs_real moved = w * size * (1e-9L + uncertainty * (2 + 2 * fabsl(x)));
    n_slack += cold.vacant * (1e-9L * w * fabsl(now.filled) + moved);
    p_slack += cold.filled * (1e-9L * w * fabsl(now.vacant) + moved);
    density_slack += moved;
    spread_slack += moved * (1 + x * x);
  }
  bool flat = answer->status == FERMISOLVE_STATUS_INEXACT || fabsl(density) * s->kT <= 1e-7L * fabsl(mean);
  fs_real centre = flat ? answer->offset : mean / density;
  for (int64_t i = 0; !step && i < s->count; i++) {
    fs_real e = s->states[i].energy;
    fs_real x = ((e - s->anchor) - centre) / s->kT;
    spread += s->states[i].weight * values_at(s, step, answer, e).density * x * x;
  }
  bool partial = step && step->last_filled == step->first_vacant;
  of[FS_RESULT_DN_DMU] = step ? 0 : (double)(density / s->kT);
  if (partial) of[FS_RESULT_DN_DMU] = FS_INFINITY;
  of[FS_RESULT_HEAT_CAPACITY] = (double)spread;
  allowed[FS_RESULT_DN_DMU] = step ? 0 : (double)((density_slack + 1e-280L) / s->kT);
  /* Near a zero of dN/dmu, which only a Hermite series has, the heat capacity has a pole. */
  fs_real lever = step ? 0 : (centre - answer->offset) / s->kT;
  allowed[FS_RESULT_HEAT_CAPACITY] =
      is_monotone(s) || fabsl(density) > 1e6L * density_slack
          ? (double)(2 * (spread_slack + density_slack * lever * lever) + 1e-270L)
          : FS_NAN;
  if (isnan(s->electrons)) return;
  of[FS_RESULT_VBM] = (double)neutral.last_filled;
  of[FS_RESULT_CBM] = (double)neutral.first_vacant;
  of[FS_RESULT_N] = (double)n;
  of[FS_RESULT_P] = (double)p;
  allowed[FS_RESULT_VBM] = 0;
  allowed[FS_RESULT_CBM] = 0;
  /* Rounding `electrons` changes how a level at both band edges is shared. */
  fs_real shared = neutral.last_filled == neutral.first_vacant ? 4 * DBL_EPSILON * s->electrons : 0;
  allowed[FS_RESULT_N] = (double)(n_slack + shared + 1e-280L);
  allowed[FS_RESULT_P] = (double)(p_slack + shared + 1e-280L);
}

static double missed_gap(const fs_spectrum *s) {
  fs_total surplus = {-s->electrons, 0};
  for (int64_t i = 0; i + 1 < s->count && !s->has_shell; i++) {
    fs_total_add(&surplus, s->states[i].weight);
    fs_real miss = surplus.sum + surplus.lost;
    fs_real beside = 0;
    double gap = s->states[i + 1].energy - s->states[i].energy;
    if (!(fabsl(miss) < 1e-6L * s->electrons && gap > 4 * s->kT)) continue;
    for (int64_t j = 0; j < s->count; j++)
      beside += s->states[j].energy == s->states[i + (miss < 0)].energy ? s->states[j].weight : 0;
    if (11 * fabsl(miss) < beside) return gap;
  }
  return 0;
}

static filling step_answer(const fs_spectrum *s, int status) {
  if (status == FERMISOLVE_STATUS_EMPTY) return step_between(-INFINITY, -INFINITY, INFINITY);
  if (status == FERMISOLVE_STATUS_FULL) return step_between(INFINITY, -INFINITY, INFINITY);
  filling closed = fill_levels(s, s->has_shell);
  if (!s->has_shell || (isfinite(closed.level) && closed.level >= s->from && closed.level <= s->to))
    return closed;
  filling open = fill_levels(s, false);
  return isfinite(open.level) ? open : closed;
}

/* A level at a given mu is half full. */
static filling step_at(const fs_spectrum *s, double mu) {
  filling step = step_between(mu, mu, INFINITY);
  for (int64_t i = 0; i < s->count; i++)
    if (s->states[i].energy == mu) step.first_vacant = mu;
  return step;
}

static int classify_at_mu(fs_spectrum *s, fs_real tolerance, double mu) {
  int status = classify(s, tolerance);
  if (status == FERMISOLVE_STATUS_BAD_TEMPERATURE) return status;
  bool bad = !isfinite(mu) || (status == FERMISOLVE_STATUS_BAD_ELECTRONS && !isnan(s->electrons));
  return bad ? FERMISOLVE_STATUS_BAD_ELECTRONS : FERMISOLVE_STATUS_OK;
}

/* The diagnostics that observing and the warnings need. */
static void describe_state(const fs_spectrum *s, const filling *step, const fs_answer *answer, double *of) {
  if (step) of[FS_RESULT_OCCUPATION_AT_MU] = (double)step->fill;
  if (!step) of[FS_RESULT_MU_REMAINDER] = (double)((s->anchor - of[FS_RESULT_MU]) + answer->offset);
  if (!s->has_shell || s->middle == 0 || s->middle == s->count) return;
  const fs_real valence_tail = s->states[s->middle - 1].energy - s->from;
  const fs_real conduction_tail = s->to - s->states[s->middle].energy;
  of[FS_RESULT_EDGE_SHIFT] = (double)fmaxl(isfinite(valence_tail) ? valence_tail : 0,
                                           isfinite(conduction_tail) ? conduction_tail : 0);
}

/* Of states that are sorted and valid. */
static fs_answer find_answer(fs_spectrum *s, const fs_method *method, double given_mu) {
  find_shell(s, method->tolerance);
  if (method->mu_given) {
    s->anchor = given_mu;
    return (fs_answer){.status = classify_at_mu(s, method->tolerance, given_mu),
                       .closed = s->has_shell && given_mu >= s->from && given_mu <= s->to};
  }
  const int status = classify(s, method->tolerance);
  if (status != FERMISOLVE_STATUS_OK || s->kT == 0) return (fs_answer){.status = status};
  return fs_reference_search(s);
}

static void describe_answer(const fs_system *system, const fs_spectrum *s, const fs_method *method,
                            const fs_answer *answer, double *of, double *allowed) {
  const bool is_step =
      s->kT == 0 || answer->status == FERMISOLVE_STATUS_EMPTY || answer->status == FERMISOLVE_STATUS_FULL;
  filling filled;
  if (is_step) filled = method->mu_given ? step_at(s, (double)s->anchor) : step_answer(s, answer->status);
  const filling *step = is_step ? &filled : NULL;

  observe(s, step, answer, method->mu_given, of, allowed);
  describe_state(s, step, answer, of);
  of[FS_RESULT_MISSED_GAP] = missed_gap(s);
  of[FS_RESULT_CONDITION] = fs_from_bits((uint64_t)answer->condition);
  if (method->mu_given) of[FS_RESULT_EXCESS] = excess_at(s, step, answer);
  if (method->properties) add_properties(s, step, answer, of, allowed);
  for (int64_t i = 0; system->occupations && i < system->length; i++)
    system->occupations[i] = (double)values_at(s, step, answer, fs_level_at(system, i)).filled;
}

int fs_reference_solve(const fs_system *system, const fs_point *point, const fs_method *method,
                       fs_results *results, fs_allowance *allowance) {
  fs_allowance unwanted;
  if (!allowance) allowance = &unwanted;
  if (method->mesh) {
    fs_reference_tetrahedra(system, point, method, results, allowance);
    return 0;
  }
  fs_spectrum s = {.smearing = method->smearing,
                   .order = method->order,
                   .kT = point->kT,
                   .electrons = point->electrons,
                   .excess = point->excess};
  s.states = fs_allocate(system->length, sizeof *s.states);
  if (!s.states) return fs_out_of_memory("the reference's sorted levels");
  fs_answer answer = {.status = gather_states(system, &s)};
  if (answer.status == FERMISOLVE_STATUS_OK) answer = find_answer(&s, method, point->mu);

  *results = fs_blank_results(answer.status);
  *allowance = fs_blank_allowance();
  if (fs_is_solved(answer.status))
    describe_answer(system, &s, method, &answer, results->of, allowance->of);
  else
    for (int64_t i = 0; system->occupations && i < system->length; i++) system->occupations[i] = FS_NAN;
  free(s.states);
  return 0;
}

int fs_reference_item(const fs_batch *batch, int64_t row, const fs_outputs *allowed) {
  if (batch->defects.rows) return fs_reference_defects(batch, row, allowed);
  const int64_t item = batch->first_item + row;
  const int64_t index = item / batch->points;
  const fs_system system = fs_batch_system(batch, index);
  const fs_point point = fs_batch_point(batch, index, (uint32_t)(item % batch->points));
  fs_method method = batch->method;
  if (batch->derives) method.properties = true; /* for the warnings */
  fs_results results;
  fs_allowance allowance;
  FS_TRY(fs_reference_solve(&system, &point, &method, &results, &allowance));
  fs_publish(batch, &batch->outputs, row, index, &point, results);
  if (allowed) fs_store_results(allowed, row, &allowance);
  return 0;
}

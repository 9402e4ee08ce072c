/* The reference's checks of the input, its kT = 0 filling, and its results. */
#include "engine/error.h"
#include "engine/host.h"
#include "reference/search.h"

/* A step function: full below `level`, empty above, and `fill` at it. */
typedef struct {
  fs_real level, fill, vacancy;
  fs_real last_filled, first_vacant;
} filling;

static int by_energy(const void *a, const void *b) {
  double left = ((const fs_state *)a)->energy, right = ((const fs_state *)b)->energy;
  return (left > right) - (left < right);
}

/* Keeps the states of positive weight, sorted, and returns the status that levels and weights earn. */
static int gather_states(const fs_system *system, fs_spectrum *s) {
  bool bad_level = false;
  for (int64_t i = 0; i < system->length; i++) {
    fs_state state = {fs_level_at(system, i), system->weights ? system->weights[i] : system->weight};
    if (state.weight < 0 || !isfinite(state.weight)) return FERMISOLVE_STATUS_BAD_WEIGHT;
    if (state.weight == 0) continue;
    bad_level |= !isfinite(state.energy);
    s->states[s->count++] = state;
  }
  if (bad_level) return FERMISOLVE_STATUS_BAD_LEVEL;
  qsort(s->states, (size_t)s->count, sizeof *s->states, by_energy);
  return FERMISOLVE_STATUS_OK;
}

static void find_shell(fs_spectrum *s, fs_real tolerance) {
  fs_real window = tolerance * s->electrons;
  fs_total surplus = {-s->electrons, 0};
  for (int64_t i = 0; i <= s->count; i++) {
    fs_real lower = i > 0 ? s->states[i - 1].energy : -FS_INFINITY,
            upper = i < s->count ? s->states[i].energy : FS_INFINITY;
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
  int64_t low = 0, high = s->count; /* finds the most states that the count fills */
  while (low < high) {
    int64_t middle = (low + high + 1) / 2;
    if (fs_reference_surplus(s, middle, closed) <= 0)
      low = middle;
    else
      high = middle - 1;
  }
  if (low == s->count)
    return (filling){INFINITY, 1, 0, low ? s->states[low - 1].energy : -FS_INFINITY, INFINITY};
  fs_real level = s->states[low].energy;
  while (low > 0 && s->states[low - 1].energy == level) low--;
  while (high < s->count && s->states[high].energy == level) high++;
  fs_real taken = -fs_reference_surplus(s, low, closed), left = fs_reference_surplus(s, high, closed);
  if (taken > 0) return (filling){level, taken / (taken + left), left / (taken + left), level, level};
  fs_real last = low > 0 ? s->states[low - 1].energy : -FS_INFINITY;
  return (filling){(last + level) / 2, 0.5L, 0.5L, last, level};
}

static fs_values step_values(const filling *step, fs_real e) {
  if (e != step->level) return (fs_values){e<step->level, e> step->level, 0, 0};
  fs_real f = step->fill, v = step->vacancy;
  return (fs_values){f, v, 0, -f * (f < v ? logl(f) : log1pl(-v)) - v * (v < f ? logl(v) : log1pl(-f))};
}

/* `step` is NULL at kT > 0. */
static fs_values values_at(const fs_spectrum *s, const filling *step, const fs_answer *answer, fs_real e) {
  if (isnan(e)) return (fs_values){NAN, NAN, NAN, NAN};
  return step ? step_values(step, e)
              : fs_reference_smearing(s->smearing, s->order, ((e - s->anchor) - answer->offset) / s->kT, 0);
}

static void observe(const fs_spectrum *s, const filling *step, const fs_answer *answer,
                    fermisolve_result *result, fs_allowance *allowance) {
  const fs_real ulp = 4 * DBL_EPSILON;
  fs_real mu = step ? step->level : s->anchor + answer->offset, energy = 0, entropy = 0, energy_slack = 0,
          entropy_slack = 0;
  for (int64_t i = 0; i < s->count; i++) {
    fs_real e = s->states[i].energy, w = s->states[i].weight;
    fs_values values = values_at(s, step, answer, e);
    energy += w * values.filled * e;
    entropy += w * values.entropy;
    energy_slack += 1e-12L * fabsl(w * values.filled * e);
    entropy_slack += 1e-10L * fabsl(w * values.entropy);
    if (values.density == 0) continue;
    fs_real x = (e - mu) / s->kT,
            moved = w * fabsl(values.density) * (answer->doubt + ulp * (fabsl(e) / s->kT + fabsl(x)));
    energy_slack += moved * fabsl(e);
    entropy_slack += moved * fabsl(x);
  }
  result->mu = (double)mu;
  result->energy = (double)energy;
  result->entropy = (double)entropy;
  result->free_energy = (double)(energy - s->kT * entropy);
  result->residual = 0;
  fs_real mu_slack = 1e-12L * fmaxl(fabsl(mu), s->kT);
  if (step && isfinite(mu)) mu_slack += ulp * (fabsl(step->last_filled) + fabsl(step->first_vacant));
  if (!step) {
    fs_count count = fs_reference_count(s, s->smearing, answer->closed, answer->offset);
    result->residual = (double)(count.error * expl(-count.lift));
    mu_slack += answer->doubt * s->kT;
  }
  if (step || s->smearing == FERMISOLVE_METHFESSEL_PAXTON || s->smearing == FERMISOLVE_COLD)
    entropy_slack += 1e-13L * s->electrons;
  *allowance =
      (fs_allowance){(double)mu_slack, (double)(energy_slack + 1e-280L), (double)(entropy_slack + 1e-280L)};
}

static void add_properties(const fs_spectrum *s, const filling *step, const fs_answer *answer,
                           fermisolve_result *result) {
  fs_spectrum undoped = *s;
  undoped.excess = 0;
  filling neutral = fill_levels(&undoped, s->has_shell);
  fs_real n = 0, p = 0, density = 0, mean = 0, spread = 0;
  for (int64_t i = 0; i < s->count; i++) {
    fs_real e = s->states[i].energy, w = s->states[i].weight;
    fs_values now = values_at(s, step, answer, e), cold = step_values(&neutral, e);
    n += w * cold.vacant * now.filled;
    p += w * cold.filled * now.vacant;
    density += w * now.density;
    mean += w * now.density * (e - s->anchor);
  }
  bool flat = answer->status == FERMISOLVE_STATUS_INEXACT || fabsl(density) * s->kT <= 1e-7L * fabsl(mean);
  fs_real centre = flat ? answer->offset : mean / density;
  for (int64_t i = 0; !step && i < s->count; i++) {
    fs_real e = s->states[i].energy, x = ((e - s->anchor) - centre) / s->kT;
    spread += s->states[i].weight * values_at(s, step, answer, e).density * x * x;
  }
  result->dn_dmu = !step                                     ? (double)(density / s->kT)
                   : step->last_filled == step->first_vacant ? FS_INFINITY
                                                             : 0;
  result->heat_capacity = (double)spread;
  result->vbm = (double)neutral.last_filled;
  result->cbm = (double)neutral.first_vacant;
  result->n = (double)n;
  result->p = (double)p;
}

static filling step_answer(const fs_spectrum *s, int status) {
  if (status == FERMISOLVE_STATUS_EMPTY) return (filling){-INFINITY, 0.5L, 0.5L, -INFINITY, INFINITY};
  if (status == FERMISOLVE_STATUS_FULL) return (filling){INFINITY, 0.5L, 0.5L, -INFINITY, INFINITY};
  filling closed = fill_levels(s, s->has_shell);
  if (!s->has_shell || (isfinite(closed.level) && closed.level >= s->from && closed.level <= s->to))
    return closed;
  filling open = fill_levels(s, false);
  return isfinite(open.level) ? open : closed;
}

int fs_reference_solve(const fs_system *system, const fs_method *method, fermisolve_result *result,
                       fs_allowance *allowance) {
  fs_spectrum s = {.smearing = method->smearing,
                   .order = method->order,
                   .kT = system->kT,
                   .electrons = system->electrons,
                   .excess = system->excess};
  s.states = fs_allocate(system->length, sizeof *s.states);
  if (!s.states) return fs_out_of_memory("the reference's sorted levels");
  fs_answer answer = {.status = gather_states(system, &s)};
  if (!answer.status) {
    find_shell(&s, method->tolerance);
    answer.status = classify(&s, method->tolerance);
  }
  filling filled;
  const filling *step = answer.status || system->kT == 0 ? &filled : NULL;
  if (!step) answer = fs_reference_search(&s);
  bool solved = answer.status < FERMISOLVE_STATUS_BAD_ELECTRONS;
  fs_allowance slack = {0, 0, 0};
  *result = fs_blank_result(answer.status);
  if (solved && step) filled = step_answer(&s, answer.status);
  if (solved) observe(&s, step, &answer, result, &slack);
  if (solved && method->properties) add_properties(&s, step, &answer, result);
  for (int64_t i = 0; system->occupations && i < system->length; i++)
    system->occupations[i] =
        solved ? (double)values_at(&s, step, &answer, fs_level_at(system, i)).filled : FS_NAN;
  if (allowance) *allowance = slack;
  free(s.states);
  return 0;
}

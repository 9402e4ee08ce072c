#include "reference/search.h"

/* Whether the count takes the shell as closed: never, always, or where mu lies in the closed range. */
typedef enum { OPEN, CLOSED, AS_IT_FALLS } shell_rule;

typedef struct {
  fs_spectrum *spectrum;
  int smearing;
  shell_rule rule;
  bool of_slope; /* its zero is that of the count's slope, and not of its error */
} equation;

static bool closed_at(const equation *q, fs_real offset) {
  const fs_spectrum *s = q->spectrum;
  if (q->rule != AS_IT_FALLS) return q->rule == CLOSED;
  return s->has_shell && offset >= s->from - s->anchor && offset <= s->to - s->anchor;
}

static fs_count count_at(const equation *q, fs_real offset) {
  return fs_reference_count(q->spectrum, q->smearing, closed_at(q, offset), offset);
}

static fs_real value_at(const equation *q, fs_real offset) {
  return q->of_slope ? count_at(q, offset).slope : count_at(q, offset).error;
}

/* The sign change between a and b, by false position with the Illinois damping, and halving every fourth
 * step. */
static fs_real find_zero(const equation *q, fs_real a, fs_real b) {
  fs_real at_a = value_at(q, a);
  fs_real at_b = value_at(q, b);
  for (int step = 1; at_a != 0 && at_b != 0 && step < 20000; step++) {
    fs_real fine = 1e-17L * fmaxl(q->spectrum->kT, fabsl(b));
    fs_real width = fabsl(a - b);
    if (width <= 4 * fine) break;
    fs_real fraction = step % 4 == 0 || width > 4 * q->spectrum->kT ? 0.5L : at_b / (at_b - at_a);
    fs_real c = b + (a - b) * fminl(fmaxl(fraction, fine / width), 1 - fine / width);
    fs_real at_c = value_at(q, c);
    if ((at_c < 0) != (at_b < 0)) {
      a = b;
      at_a = at_b;
    } else if (fraction != 0.5L) {
      at_a /= 2;
    }
    b = c;
    at_b = at_c;
  }
  return at_a == 0 ? a : b;
}

/* The root of a rising count. Halving finds the states it lies between, and the nearer becomes the anchor. */
static fs_real find_monotone_root(const equation *q) {
  fs_spectrum *s = q->spectrum;
  int64_t low = -1;
  int64_t high = s->count;
  while (high - low > 1) {
    int64_t middle = (low + high) / 2;
    s->anchor = s->states[middle].energy;
    if (value_at(q, 0) < 0)
      low = middle;
    else
      high = middle;
  }
  if (low < 0 || high == s->count) {
    s->anchor = s->states[low < 0 ? 0 : low].energy;
    return find_zero(q, 0, (low < 0 ? -1700 : 1700) * s->kT);
  }
  fs_real half = ((fs_real)s->states[high].energy - s->states[low].energy) / 2;
  s->anchor = s->states[low].energy;
  if (value_at(q, half) >= 0) return find_zero(q, 0, half);
  s->anchor = s->states[high].energy;
  return value_at(q, -half) < 0 ? find_zero(q, 0, -half) : -half;
}

static fs_answer answer_at(const equation *q, fs_real offset) {
  fs_count count = count_at(q, offset);
  return (fs_answer){.status = FERMISOLVE_STATUS_OK,
                     .closed = closed_at(q, offset),
                     .offset = offset,
                     .uncertainty = count.noise / fabsl(count.slope)};
}

static fs_answer solve_monotone(fs_spectrum *s, int smearing) {
  equation q = {.spectrum = s, .smearing = smearing, .rule = CLOSED};
  equation as_it_falls = {.spectrum = s, .smearing = smearing, .rule = AS_IT_FALLS};
  fs_real edge = NAN;
  if (s->has_shell && fs_reference_surplus(s, 0, true) < 0 && fs_reference_surplus(s, s->count, true) > 0) {
    fs_real offset = find_monotone_root(&q);
    if (closed_at(&as_it_falls, offset) || fs_reference_surplus(s, s->count, false) <= 0)
      return answer_at(&q, offset);
    edge = offset < s->from - s->anchor ? s->from : s->to;
  }
  q.rule = OPEN;
  fs_real offset = find_monotone_root(&q);
  return answer_at(&q, isfinite(edge) && closed_at(&as_it_falls, offset) ? edge - s->anchor : offset);
}

static fs_real size_of(fs_count count) {
  return fabsl(count.error) * expl(-count.lift);
}

static bool go_downhill(equation *q, fs_real start, fs_answer *answer) {
  const fs_spectrum *s = q->spectrum;
  fs_count first = count_at(q, start);
  fs_real stride = ((first.error < 0) != (first.slope < 0) ? s->kT : -s->kT) / 50;
  for (int k = 1; k <= 100; k++) {
    fs_real last = start + (k - 1) * stride;
    fs_real next = start + k * stride;
    fs_count count = count_at(q, next);
    if ((count.error < 0) == (first.error < 0) && (count.slope < 0) == (first.slope < 0)) continue;
    if ((count.error < 0) == (first.error < 0)) {
      equation of_slope = *q;
      of_slope.of_slope = true;
      next = find_zero(&of_slope, last, next);
      count = count_at(q, next);
    }
    if ((count.error < 0) != (first.error < 0)) {
      *answer = answer_at(q, find_zero(q, last, next));
      return true;
    }
    if (!closed_at(q, next) || size_of(count) >= 0.01L) return false;
    int status = size_of(count) > 1e-12L * s->electrons ? FERMISOLVE_STATUS_INEXACT : FERMISOLVE_STATUS_OK;
    fs_real bend = (count_at(q, next + 1e-4L * s->kT).slope - count.slope) / 1e-4L;
    const fs_real rounding_of_anchor = 4 * DBL_EPSILON * fabsl(s->anchor) / s->kT;
    *answer = (fs_answer){.status = status,
                          .closed = true,
                          .offset = next,
                          .uncertainty = count.noise * 16 / fabsl(bend) + rounding_of_anchor,
                          .condition = FERMISOLVE_CONDITION_MINIMUM};
    return true;
  }
  return false;
}

fs_answer fs_reference_search(fs_spectrum *s) {
  if (s->smearing == FERMISOLVE_FERMI_DIRAC || s->smearing == FERMISOLVE_GAUSSIAN)
    return solve_monotone(s, s->smearing);
  fs_answer answer = solve_monotone(s, FERMISOLVE_GAUSSIAN);
  equation q = {.spectrum = s, .smearing = s->smearing, .rule = AS_IT_FALLS};
  fs_real start = answer.offset;
  fs_count first = count_at(&q, start);
  answer.condition = FERMISOLVE_CONDITION_GAUSSIAN;
  if (size_of(first) < fmaxl(1e-12L * s->electrons, 1e-300L)) return answer;
  if (closed_at(&q, start) && s->excess == 0 && go_downhill(&q, start, &answer)) return answer;
  fs_real stride = (first.error < 0 ? s->kT : -s->kT) / 8;
  for (int k = 1; k <= 10000; k++) {
    fs_real error = value_at(&q, start + k * stride);
    if (error == 0 || (error < 0) != (first.error < 0))
      return answer_at(&q, find_zero(&q, start + (k - 1) * stride, start + k * stride));
  }
  answer.status = FERMISOLVE_STATUS_NOT_CONVERGED;
  return answer;
}

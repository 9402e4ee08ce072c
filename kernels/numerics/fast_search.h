/* The fast search: one double-precision pass near mu, then a Taylor step. It answers only where its error
 * bounds show that the answer meets the contract, and declines everything else (gaps, bad input, kT = 0, a
 * rippled count) to the careful search. */
#ifndef FS_FAST_SEARCH_H
#define FS_FAST_SEARCH_H

#include "numerics/coarse_search.h"
#include "numerics/expansion.h"

/* mu = anchor + offset, more finely than one double holds. */
typedef struct {
  double anchor, offset;
} fs_position;

/* Set where the team's levels are quadrature nodes that stand in for a longer spectrum. */
typedef struct {
  bool active;
  double count_error;  /* of the quadrature */
  double shell_offset; /* by how much closing a shell changes the spectrum's count */
} fs_stand_in;

typedef enum { FS_ACCEPTED, FS_DECLINED, FS_TOO_FAR } fs_verdict;

/* A bound on how much the closed-shell rule changes the count asked for at this mu. Counts are in units of
 * system.weight. Returns infinity if that takes the careful search to find. */
FS_ANY_TEAM
FS_INLINE double fs_shell_offset(const fs_team *team, const fs_method *method, const fs_expansion *at,
                                 fs_position mu, double electrons, double noise) {
  const fs_system *system = &team->system;
  double window = method->tolerance * electrons * 1.001 + noise, offset = rint(electrons) - electrons;
  if (system->weights) {
    offset = at->below - electrons;
    if (method->shift != 0 || at->nearest <= fabs(mu.offset) * 1.001) {
      double sums[FS_COUNT_SUMS];
      fs_request request = fs_request_at(method, 0, 0, 1.0);
      request.origin = -FS_INFINITY;
      request.pivot = mu.anchor + mu.offset;
      FS_RUN_PASS(team, FS_PASS_COUNT, FS_FERMI, &request, sums);
      offset = sums[FS_COUNT_HIGH] - electrons;
    }
  }
  if (fabs(offset) > window) return 0;
  return (system->weights ? at->lightest : 1.0) > 2 * window ? fabs(offset) : 2 * window;
}

/* Whether the count surely rises everywhere within kT / 8 of the expansion's centre. */
FS_INLINE bool fs_surely_rises(const fs_expansion *at) {
  double bend = 6 * at->tail_bound;
  FS_UNROLL
  for (int k = FS_TAYLOR_ORDER; k >= 2; k--) bend = bend * 0.125 + k * fabs(at->tail[k]);
  return bend * 0.125 < 0.75 * at->tail[1];
}

/* Refines *mu with fine passes. For Methfessel-Paxton and cold smearing it must start at the Gaussian mu; it
 * then shows that the count rises all the way, so that the root it meets is the one that stepping finds.
 * `result` may be NULL where only mu is wanted. */
FS_ANY_TEAM
FS_INLINE fs_verdict fs_refine(const fs_team *team, const fs_method *method, fs_family family,
                               const fs_stand_in *stand_in, fs_position *mu, fermisolve_result *result) {
  const fs_system *system = &team->system;
  const bool rippled = family >= FS_FEW_TERMS;
  const int order = fs_tail_order(family);
  double kT = system->kT, electrons = system->electrons / system->weight,
         excess = system->excess / system->weight;
  double rounding = DBL_EPSILON * (1.0 + 0.0625 * fs_terms_per_lane(team));
  for (int passes = 0; passes < (rippled ? 12 : 4); passes++) {
    fs_expansion at;
    mu->anchor += mu->offset;
    mu->offset = 0;
    fs_expand(team, method, family, mu->anchor, &at);
    /* A NaN weight must decline by way of a sum: a warp's lanes need not agree on a minimum that met it. */
    if (!fs_is_finite(at.energy_below + at.tail[1]) || (at.lightest <= 0 && !stand_in->active))
      return FS_DECLINED;
    double slope = at.tail[1], shortfall = (at.below - electrons) - excess, error = shortfall + at.tail[0];
    double scale = electrons + fabs(excess);
    if (!(slope > (1e-6 + 4 * method->tolerance) * scale +
                      1e-60 * (double)system->length * (system->weights ? fabs(at.lightest) : 1.0) &&
          fabs(error) < (rippled ? 2.0 : 0.5) * slope))
      return FS_TOO_FAR;
    if (rippled && !fs_surely_rises(&at)) return FS_DECLINED;
    if (rippled && passes == 0 && fabs(error) < (2e-12 + 4 * method->tolerance) * scale + 1e-10 * slope)
      return FS_DECLINED;

    double per_slope = fs_reciprocal(slope), step = -error * per_slope, residual = error;
    if (rippled && fabs(step) > 0.1) {
      mu->offset = copysign(0.1, step) * kT;
      continue;
    }
    FS_UNROLL
    for (int k = 0; k < 3; k++) {
      residual = shortfall + fs_series_value(at.tail, order, step);
      if (k < 2) step -= residual * fs_reciprocal(fs_series_slope(at.tail, order, step));
    }
    if (!(fabs(step) < 1)) return FS_TOO_FAR;
    mu->offset = step * kT;

    /* Since dh/dx = x df/dx, the two series give the energy too. */
    double tail = fs_series_value(at.tail, order, step),
           entropy = fs_series_value(at.entropy, fs_entropy_order(family), step);
    double moment =
        at.moment + (entropy - at.entropy[0]) + step * tail - fs_series_integral(at.tail, order, step);
    double energy = at.energy_below + mu->anchor * tail + kT * moment;
    double energy_scale =
        fs_max(fabs(energy), kT * at.moment * (rippled ? 0.0 : 1.0) - fabs(mu->anchor) * at.magnitude);
    double lever = fabs(mu->anchor) + kT * (1 + fabs(at.moment) * per_slope); /* energy per electron moved */
    double tail_error = fs_series_remainder(at.tail_bound, order, step) + fabs(residual);
    double entropy_error = fs_series_remainder(at.entropy_bound, fs_entropy_order(family), step);
    bool converged = tail_error <= 1e-13 * slope;
    if (converged && !result) return FS_ACCEPTED;
    if (!converged || entropy_error > 3e-11 * (fabs(entropy) + (rippled ? 0.01 * slope : 0.0)) ||
        tail_error * lever + entropy_error * kT > 3e-13 * energy_scale) {
      if (fabs(step) < 1e-7) return FS_DECLINED;
      continue;
    }

    double noise = rounding * (at.magnitude + (system->weights ? fabs(at.below) : 0.0)) +
                   DBL_EPSILON * 0.5 * scale * (system->weight != 1);
    noise += stand_in->active ? stand_in->count_error + stand_in->shell_offset
                              : fs_shell_offset(team, method, &at, *mu, electrons, noise);
    double allowed = fs_min(6e-13 * fs_max(1.0, fabs(mu->anchor) * fs_reciprocal(kT)), 1e-11);
    if (!(noise <= allowed * slope && noise * lever <= 6e-13 * energy_scale)) return FS_DECLINED;
    result->mu = mu->anchor + mu->offset;
    result->energy = energy * system->weight;
    result->entropy = entropy * system->weight;
    result->residual = residual * system->weight;
    return FS_ACCEPTED;
  }
  return FS_DECLINED;
}

/* On false, mu->anchor is a hint for the careful search, or NaN. */
FS_ANY_TEAM
FS_INLINE bool fs_fast_search(const fs_team *team, const fs_method *method, fs_family family,
                              const fs_stand_in *stand_in, fs_position *mu, fermisolve_result *result) {
  const fs_system *system = &team->system;
  double target = system->electrons + system->excess;
  mu->anchor = system->guess;
  mu->offset = 0;
  if (!(system->length > 1 && system->kT > 1e-30 && system->kT < 1e30 && system->weight > 1e-30 &&
        system->weight < 1e30 && system->electrons >= 0 && target > 1e-30 && target < 1e30))
    return false;
  const bool rippled = family >= FS_FEW_TERMS;
  const fs_family monotone = rippled ? FS_GAUSS : family;
  fs_verdict verdict = FS_TOO_FAR;
  for (int cold = !(fabs(system->guess) < 1e15 * system->kT); cold < 2 && verdict == FS_TOO_FAR; cold++) {
    if (cold && !fs_coarse_search(team, method, monotone, &mu->anchor)) return false;
    if (!(fabs(mu->anchor) < 1e15 * system->kT)) return false;
    verdict = fs_refine(team, method, monotone, stand_in, mu, rippled ? NULL : result);
  }
  if (rippled && verdict == FS_ACCEPTED) verdict = fs_refine(team, method, family, stand_in, mu, result);
  return verdict == FS_ACCEPTED;
}

#endif

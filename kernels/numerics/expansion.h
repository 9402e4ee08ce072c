/* For a Fermi-Dirac system with most levels in reach of mu, as a hot metal has. Nothing can be dropped, so
 * each pass is a whole read, but the count is smooth. One pass near mu then gives a Taylor series of the
 * count, the energy and the entropy. It answers only where the series' remainders meet the contract. */
#ifndef FS_EXPANSION_H
#define FS_EXPANSION_H

#include "numerics/filling.h"
#include "numerics/observe.h"
#include "numerics/passes/estimate.h"
#include "numerics/passes/expand.h"
#include "numerics/select.h"

/* Nears mu in single precision, with steps on a series of fifth order. Returns NaN if it does not settle. */
FS_STEP double fs_estimate_mu(fs_spectrum *spectrum, const fs_point *point, double mu) {
  double target = (point->electrons + point->excess) * fs_reciprocal(spectrum->system.weight);

  for (int passes = 0; passes < 8; passes++) {
    double sums[FS_ESTIMATE_SUMS];
    const fs_estimate_pass pass = {.mu = mu, .beta = point->beta, .padding = mu + 200 * point->kT};
    fs_run_estimate(spectrum, &pass, sums);
    float c0 = (float)(sums[0] - target);
    float c1 = (float)sums[1];
    float c2 = (float)sums[2] / 2;
    float c3 = (c1 - 6 * (float)sums[3]) * (1.0F / 6);
    float c4 = (c2 - 6 * (float)sums[4]) * (1.0F / 12);
    float c5 = (c1 - 30 * (float)sums[3] + 120 * (float)sums[5]) * (1.0F / 120);
    float newton = -c0 * fs_reciprocal_float(c1);
    float step = newton;
    FS_UNROLL
    for (int k = 0; k < 3; k++)
      step -= (((((c5 * step + c4) * step + c3) * step + c2) * step + c1) * step + c0) *
              fs_reciprocal_float((((5 * c5 * step + 4 * c4) * step + 3 * c3) * step + 2 * c2) * step + c1);
    /* The series converges within pi kT. Well inside that, its last terms show the size of the next. */
    bool near = fabsf(newton) < 1.5F && fabsf(step) < 1.5F;
    float cube = step * step * step;
    mu += (near ? step : fs_capped_float(newton, 4)) * point->kT;
    if (near && (0.3F * fabsf(c5) + 0.075F * fabsf(c4)) * cube * cube < 1e-4F * c1) return mu;
  }
  return FS_NAN;
}

/* A bound on how much the closed-shell rule changes the target at mu, in units of system.weight. */
FS_STEP double fs_closing_bound(fs_spectrum *spectrum, const double *sums, double anchor, double offset,
                                double electrons, double noise) {
  double slack = spectrum->method->tolerance * electrons * 1.001 + noise;
  double closing = rint(electrons) - electrons;
  if (spectrum->system.weights) closing = sums[FS_EXPAND_BELOW] - electrons;
  if (spectrum->system.weights && sums[FS_EXPAND_NEAREST] <= fabs(offset) * 1.001) {
    fs_window all = fs_whole_system();
    fs_target target = fs_target_from_bottom(electrons, 0);
    closing = fs_split_at(spectrum, &all, &target, anchor + offset).high - electrons;
  }
  if (fabs(closing) > slack) return 0;
  return (spectrum->system.weights ? sums[FS_EXPAND_LIGHTEST] : 1.0) > 2 * slack ? fabs(closing) : 2 * slack;
}

/* Expands around balance->anchor, and again around the root while that is near. Returns whether that gave
 * the results. Systems without weights are summed with weight 1, which makes the count below mu exact. */
FS_STEP bool fs_expand(fs_spectrum *spectrum, const fs_point *point, fs_balance *balance,
                       fs_results *results) {
  const double kT = point->kT;
  const double weight = spectrum->system.weight;
  const double electrons = point->electrons / weight;
  const double excess = point->excess / weight;
  const fs_method *method = spectrum->method;
  for (int passes = 0; passes < 3 && fabs(balance->anchor) < 1e15 * kT; passes++) {
    double sums[FS_EXPAND_SUMS];
    double mu = balance->anchor += balance->offset;
    const fs_expand_pass pass = {.mu = mu, .beta = point->beta, .reach = 200 * kT};
    fs_run_expand(spectrum, &pass, sums);

    /* f's derivatives are g, g (1 - 2 f) and g (1 - 6 g), and the next is at most g. */
    double tail = sums[FS_EXPAND_TAIL];
    double slope = sums[FS_EXPAND_G];
    double second = sums[FS_EXPAND_GH] / 2;
    double third = sums[FS_EXPAND_GHH] / 4 - slope * (1.0 / 12);
    double moment = sums[FS_EXPAND_D_TAIL] * point->beta;
    double error = ((sums[FS_EXPAND_BELOW] - electrons) - excess) + tail;
    double scale = electrons + fabs(excess);
    /* A NaN weight must decline by way of a sum: lanes need not agree on a minimum that met it. A slope that
     * the levels beyond `reach` or the closed-shell rule could rival belongs to a gap. */
    if (!fs_is_finite(sums[FS_EXPAND_ENERGY_BELOW] + slope + sums[FS_EXPAND_LOG]) ||
        sums[FS_EXPAND_LIGHTEST] <= 0 ||
        !(slope > (1e-6 + 4 * method->tolerance) * scale && fabs(error) < 0.5 * slope) ||
        !(slope > 1e-60 * (int)spectrum->system.length *
                      fs_min(sums[FS_EXPAND_LIGHTEST], 1e300 * !!spectrum->system.weights)))
      return false;
    double per_slope = fs_reciprocal(slope);
    double x = -error * per_slope;
    FS_UNROLL
    for (int k = 0; k < 2; k++)
      x -= (error + x * (slope + x * (second + x * third))) *
           fs_reciprocal(slope + x * (2 * second + 3 * x * third));
    double gained = x * (slope + x * (second + x * third));
    double residual = error + gained;
    balance->offset = x * kT;

    /* Since dh/dx = x df/dx, the series of the count and the entropy give the energy's too. */
    double heated =
        x * (sums[FS_EXPAND_D_G] * point->beta + x * (sums[FS_EXPAND_D_GH] * point->beta - slope) / 2);
    double entropy = sums[FS_EXPAND_LOG] + moment + heated;
    double shifted = x * x * (slope / 2 + x * (second * (2.0 / 3) + x * third * 0.75));
    double energy = sums[FS_EXPAND_ENERGY_BELOW] + mu * (tail + gained) + kT * (moment + heated + shifted);

    /* The remainders may take a third of each allowance, and rounding the other two. */
    double energy_scale = fs_max(fabs(energy), kT * moment - 2 * fabs(mu) * slope);
    double lever = fabs(mu) + kT * (1 + moment * per_slope); /* energy per electron moved */
    double count_error = slope * (1.1 / 24) * (x * x) * (x * x) + fabs(residual);
    double entropy_error = (moment + 2 * slope) * (1.1 / 6) * fabs(x * x * x);
    if (!(count_error <= 1e-13 * slope && entropy_error <= 3e-11 * entropy &&
          count_error * lever + entropy_error * kT <= 3e-13 * energy_scale))
      continue;
    double noise = DBL_EPSILON * (1 + spectrum->terms_per_lane / 16.0) *
                       (2 * slope + (spectrum->system.weights ? sums[FS_EXPAND_BELOW] : 0.0)) +
                   DBL_EPSILON * 0.5 * scale * (weight != 1);
    noise += fs_closing_bound(spectrum, sums, mu, balance->offset, electrons, noise);
    if (!(noise <= fs_min(6e-13 * fs_max(1.0, fabs(mu) * point->beta), 1e-11) * slope &&
          noise * lever <= 6e-13 * energy_scale))
      return false;
    results->of[FS_RESULT_MU] = mu + balance->offset;
    results->of[FS_RESULT_MU_REMAINDER] = fs_mu_remainder(mu, balance->offset);
    results->of[FS_RESULT_ENERGY] = energy * weight;
    results->of[FS_RESULT_ENTROPY] = entropy * weight;
    results->of[FS_RESULT_FREE_ENERGY] = energy * weight - kT * (entropy * weight);
    results->of[FS_RESULT_RESIDUAL] = residual * weight;
    return true;
  }
  return false;
}

/* Whether the levels span so few kT that a window would hold half of them. Sweeps and properties need one
 * anyway. The limits keep every sum within single precision. */
FS_INLINE bool fs_is_all_in_reach(const fs_batch *batch, const fs_system *system, const fs_point *point,
                                  const fs_outline *outline) {
  const fs_method *method = &batch->method;
  double target = point->electrons + point->excess;
  return method->family == FS_FERMI && !method->properties && !method->mu_given && batch->points == 1 &&
         outline->range.most - outline->range.least < 4 * fs_reach(method, system->length) * point->kT &&
         system->length > 64 && point->kT > 1e-30 && point->kT < 1e30 && system->weight > 1e-30 &&
         system->weight < 1e30 && point->electrons >= 0 && target > 1e-30 && target < 1e30;
}

/* From the guess in balance->anchor, and failing that from the sample's quantile. */
FS_STEP bool fs_solve_by_expansion(fs_spectrum *spectrum, const fs_outline *outline, const fs_point *point,
                                   fs_balance *balance, fs_results *results) {
  int64_t length = spectrum->system.length;
  for (int guessed = fs_is_finite(balance->anchor); guessed >= 0; guessed--) {
    balance->offset = 0;
    if (!guessed) {
      fs_interval count = {point->electrons + point->excess, point->electrons + point->excess};
      fs_interval near = fs_bracket(spectrum, spectrum->is_long ? fs_sample_of(length) : FS_EVERY_LEVEL,
                                    (int)length, outline, outline->range, count, 0);
      balance->anchor = fs_estimate_mu(spectrum, point,
                                       0.5 * fs_max(near.least, outline->range.least) +
                                           0.5 * fs_min(near.most, outline->range.most));
    }
    if (fs_expand(spectrum, point, balance, results)) return true;
  }
  return false;
}

#endif

/* Nears mu in single precision, to about 1e-4 kT, which is close enough for one expansion to finish. Each
 * step is to the root of a polynomial of fifth order. It declines wherever it cannot be sure. */
#ifndef FS_ESTIMATE_H
#define FS_ESTIMATE_H

#include "numerics/non_monotone.h"
#include "numerics/passes/estimate.h"

/* The count less its target, as a polynomial in x, the distance in kT from where it was summed. */
typedef struct {
  float of[FS_ESTIMATE_SUMS]; /* of x^k */
} fs_quintic;

/* What a weight of 1 stands for in the sums of an estimate or an expansion. */
FS_INLINE double fs_unit_of_weight(const fs_spectrum *spectrum, const fs_window *window) {
  return window->source == FS_EVERY_LEVEL && !spectrum->system.weights ? spectrum->system.weight : 1.0;
}

/* It takes one pass. */
FS_STEP fs_quintic fs_quintic_at(fs_spectrum *spectrum, const fs_window *window, fs_family family,
                                 const fs_point *point, double mu, double target) {
  const fs_centre centre = fs_centre_for(spectrum->method, family, point, mu, 0);
  const fs_estimate_pass pass = {.family = family,
                                 .centre = centre.anchor + centre.offset,
                                 .beta = point->beta,
                                 .padding = mu + 200 * point->kT};
  double sums[FS_ESTIMATE_SUMS];
  fs_run_estimate(spectrum, window->source, &pass, sums);
  const fs_quintic error = {{(float)(sums[0] - target), (float)sums[1], (float)sums[2] * (1.0F / 2),
                             (float)sums[3] * (1.0F / 6), (float)sums[4] * (1.0F / 24),
                             (float)sums[5] * (1.0F / 120)}};
  return error;
}

/* Where to go from the polynomial's origin. */
typedef struct {
  float x;
  float doubt; /* how far from the count's root that may be, in kT; infinite if it is only Newton's step */
} fs_rough_root;

/* The polynomial holds within `radius`. Well inside that, its last terms show the size of the next. */
FS_INLINE fs_rough_root fs_root_of_quintic(const fs_quintic *error, float radius) {
  const float *c = error->of;
  const float per_slope = fs_reciprocal_float(c[1]);
  const float newton = -c[0] * per_slope;
  float x = newton;
  float correction = 0;
  FS_UNROLL
  for (int k = 0; k < 3; k++) {
    const float value = ((((c[5] * x + c[4]) * x + c[3]) * x + c[2]) * x + c[1]) * x + c[0];
    const float slope = (((5 * c[5] * x + 4 * c[4]) * x + 3 * c[3]) * x + 2 * c[2]) * x + c[1];
    correction = value * fs_reciprocal_float(slope);
    x -= correction;
  }
  const float cube = x * x * x;
  const float next_term = (0.3F * fabsf(c[5]) + 0.1F * fabsf(c[4])) * cube * cube;
  const bool near = c[1] > 0 && fabsf(newton) < radius && fabsf(x) < radius;
  fs_rough_root root;
  root.x = near ? x : newton;
  root.doubt = near ? next_term * per_slope + correction * correction : (float)FS_INFINITY;
  return root;
}

/* Whether the count rises everywhere within r of the origin. The last terms count twice, for those after. */
FS_INLINE bool fs_surely_rises(const fs_quintic *error, float r) {
  const float *c = error->of;
  const float most_lost =
      (((10 * fabsf(c[5]) * r + 8 * fabsf(c[4])) * r + 3 * fabsf(c[3])) * r + 2 * fabsf(c[2])) * r;
  return most_lost < 0.9F * c[1];
}

/* Moves *mu near to the answer. Returns 0, FS_TOO_NARROW or FS_DECLINED.
 *
 * A smearing that is not monotone has the first root on the way from the Gaussian mu; see non_monotone.h. So
 * that mu is estimated first. If the count then rises all the way to a root, and one stride past it, the root
 * is the rule's. */
FS_STEP int fs_estimate_mu(fs_spectrum *spectrum, const fs_window *window, const fs_point *point,
                           double *mu) {
  enum { MOST_PASSES = 16 };
  const float close_enough = 1e-4F;
  const float stride = (float)FS_WALK_STRIDE;
  const double kT = point->kT;
  const fs_family own_family = spectrum->method->family;
  const double per_unit = fs_reciprocal(fs_unit_of_weight(spectrum, window));
  const double count = point->electrons + point->excess;
  const double target = (count - window->below_high - window->below_low) * per_unit;

  /* Under this slope, single precision cannot place the root, or the series would decline. */
  const float least_slope = (float)fs_max(1e-4 * target, 2e-6 * count * per_unit);

  fs_root_search search = fs_search_between(-FS_INFINITY, FS_INFINITY);
  search.stride = fs_max(2 * kT, fs_finite_or(0.5 * (window->bracket.most - window->bracket.least), 0));
  fs_family family = own_family == FS_FERMI ? FS_FERMI : FS_GAUSS;
  double gaussian_mu = FS_NAN;
  float gaussian_slope = 0;
  float gaussian_doubt = 0;
  for (int passes = 0; passes < MOST_PASSES; passes++) {
    if (!fs_contains(window->edges, *mu)) return fs_is_finite(*mu) ? FS_TOO_NARROW : FS_DECLINED;
    const fs_quintic error = fs_quintic_at(spectrum, window, family, point, *mu, target);
    const float slope = error.of[1];
    const bool is_flat = !(slope > least_slope || fabsf(error.of[0]) > least_slope);
    if (is_flat) return FS_DECLINED;

    /* Fermi-Dirac's series converges within pi kT, and a Gaussian's needs more terms beyond 3/4. */
    const fs_rough_root root = fs_root_of_quintic(&error, family == FS_FERMI ? 1.5F : 0.75F);
    if (!fs_is_monotone(family)) {
      const float move = fs_capped_float(root.x, stride);
      if (!(slope > 0.25F * gaussian_slope && fs_surely_rises(&error, fabsf(move) + stride)))
        return FS_DECLINED;
      *mu += move * kT;
      if (move != root.x || !(root.doubt < close_enough)) continue;

      /* If the Gaussian mu itself meets the count, it is the answer. Only the search can tell. In a gap the
       * Gaussian count is the flatter of the two, and its root the less sure. */
      const double per_slope = fs_reciprocal(fminf(slope, gaussian_slope));
      const double rounding = 2e-7 * (1 + spectrum->terms_per_lane / 64.0) * target * per_slope;
      const double resolution = 3 * (gaussian_doubt + root.doubt) + 1e-5 + rounding;
      return fabs(*mu - gaussian_mu) > resolution * kT ? 0 : FS_DECLINED;
    }

    if (!(root.doubt < close_enough)) {
      fs_narrow_search(&search, *mu, error.of[0] < 0);
      *mu = fs_safeguarded_open_step(&search, *mu + root.x * kT);
      continue;
    }
    *mu += root.x * kT;
    if (family == own_family) return 0;
    family = own_family;
    gaussian_mu = *mu;
    gaussian_slope = slope;
    gaussian_doubt = root.doubt;
  }
  return FS_DECLINED;
}

#endif

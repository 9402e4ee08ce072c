/* A *window* is the range of energies near mu whose levels a solver works on. The levels below it count as
 * full, and those above it as empty. This file bounds the error of dropping them so. */
#ifndef FS_WINDOW_H
#define FS_WINDOW_H

#include "numerics/smearing.h"
#include "numerics/spectrum.h"

/* What the dropped levels may change, as a fraction of the sum that they belong to, is 1e-13: a tenth of the
 * accuracy promised for mu and the energy. This is its logarithm. */
#define FS_LOG_NEGLIGIBLE (-29.94)

/* Beside the statuses, a step can return FS_TOO_NARROW: the window does not reach far enough to tell. The
 * solver then tries the next *width*. The series can also decline, and leave the system to the search. */
enum { FS_TOO_NARROW = 100, FS_DECLINED };
enum { FS_GUESSED_WIDTH, FS_USUAL_WIDTH, FS_TRIPLE_WIDTH, FS_FULL_WIDTH };

typedef struct {
  int source;          /* of the passes: FS_KEPT_LEVELS, or FS_EVERY_LEVEL if none was dropped */
  int status;          /* what the levels and weights earn */
  fs_interval edges;   /* the levels outside were dropped; an edge is infinite if none was */
  fs_interval bracket; /* where the counts probably end at kT = 0 */
  double below_high, below_low, below_energy; /* of the levels dropped below; the weight is high + low */
  double total_high, total_low;               /* the weight of all; exact only if a count comes near it */
  double lightest;                            /* no weight in the window is less */
  double rounder;                             /* see fs_add_exactly */
  double likely_mu;                           /* where to start looking */

  bool is_counted; /* a selection has read every level; else only the bracket is known */
  bool smears_all; /* the levels in reach were too many to keep, so the kept ones serve only for counting */
  bool may_be_gap; /* the bracket is wider than its resolution explains */
  bool is_guessed; /* likely_mu is the caller's guess */
} fs_window;

/* A window that drops nothing, of a system about which nothing is known yet. */
FS_INLINE fs_window fs_whole_system(void) {
  const fs_window window = {.source = FS_EVERY_LEVEL,
                            .status = FERMISOLVE_STATUS_OK,
                            .edges = fs_everywhere(),
                            .bracket = fs_everywhere()};
  return window;
}

/* The window that smeared sums run over. */
FS_INLINE fs_window fs_smeared_window(const fs_window *window) {
  fs_window smeared = *window;
  if (window->smears_all) {
    smeared.source = FS_EVERY_LEVEL;
    smeared.edges = fs_everywhere();
    smeared.below_high = 0;
    smeared.below_low = 0;
    smeared.below_energy = 0;
    smeared.smears_all = false;
  }
  return smeared;
}

FS_INLINE bool fs_drops_levels(const fs_window *window) {
  return fs_is_finite(window->edges.least) || fs_is_finite(window->edges.most);
}

/* A Hermite series of degree 2 n, its density and its entropy are all under (u^2 + n + 1)^n e^(-u^2). This
 * bounds the logarithm of that first factor. */
FS_INLINE double fs_log_series_bound(const fs_method *method, double u_squared) {
  if (fs_is_monotone(method->family)) return 0;
  return method->degree * (fs_rough_log(u_squared + method->degree + 1) + FS_ROUGH_LOG_ERROR);
}

/* The *reach*, in kT, is how far a window extends past the kT = 0 filling. At that distance all of a system's
 * levels together are negligible beside a quarter of an average one, which is the density of a level at mu.
 * The last term is for the way from the filling to mu. */
FS_INLINE double fs_reach(const fs_method *method, int64_t length) {
  double exponent = fs_rough_log(4.0 * (int)length + 4) - FS_LOG_NEGLIGIBLE;
  if (method->family == FS_FERMI) return exponent + 2;
  exponent += fs_log_series_bound(method, 1.5 * exponent);
  return sqrtf((float)exponent) + 0.3 + method->shift;
}

/* Whether that weight, at `away` from the centre or further, adds at most e^limit to any smeared sum. The
 * sums are scaled for `depth`; see fs_tail_scale. */
FS_INLINE bool fs_adds_at_most(const fs_method *method, double weight, double away, double beta, double depth,
                               double limit) {
  const double u = fs_in_kT(away, beta);
  const double log_added = fs_rough_log(weight) + FS_ROUGH_LOG_ERROR + fs_log_series_bound(method, u * u) -
                           fs_tail_exponent(method->family, away, depth, beta);
  return away > depth && log_added <= limit;
}

/* The same for the levels that were dropped on each side. Their whole weight is imagined at the edge. */
FS_INLINE bool fs_dropped_at_most(const fs_method *method, const fs_window *window, const fs_centre *centre,
                                  double depth, double limit_below, double limit_above) {
  const bool lower_is_negligible =
      !fs_is_finite(window->edges.least) ||
      fs_adds_at_most(method, window->below_high + window->below_low,
                      -fs_distance_from(centre, window->edges.least), centre->beta, depth, limit_below);
  const bool upper_is_negligible =
      !fs_is_finite(window->edges.most) ||
      fs_adds_at_most(method, window->total_high + window->total_low,
                      fs_distance_from(centre, window->edges.most), centre->beta, depth, limit_above);
  return lower_is_negligible & upper_is_negligible;
}

#endif

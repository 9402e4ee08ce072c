/* A *pass* reads a system's levels once and returns a few sums and minima. This is the list of passes.
 *
 * A backend supplies, for its team:
 *   FS_RUN_PASS(team, pass, family, request, sums)   the pass's results, the same in every thread
 *   FS_WRITE_OCCUPATIONS(team, family, request)
 *   fs_terms_per_lane(team)                          the longest run of plain additions in a sum
 * `pass` is a compile-time constant. */
#ifndef FS_PASS_H
#define FS_PASS_H

#include "numerics/batch.h"
#include "numerics/smearing.h"

typedef enum {
  FS_PASS_SPREAD,     /* mean and variance of the levels */
  FS_PASS_COARSE,     /* the count and five derivatives, in single precision */
  FS_PASS_FINE,       /* all that a Taylor expansion of count, energy and entropy needs */
  FS_PASS_SURVEY,     /* bad values, the range and the total weight */
  FS_PASS_COUNT,      /* the weight below a pivot, and the pivot's neighbours */
  FS_PASS_TAILS,      /* electrons above and holes below a pivot, scaled */
  FS_PASS_OBSERVABLES /* the results at a known mu */
} fs_pass;

/* Where each pass leaves its results. Minima come first; a maximum is kept as the minimum of its negative. */
enum { FS_SPREAD_WEIGHT, FS_SPREAD_FIRST, FS_SPREAD_SECOND, FS_SPREAD_SUMS };
enum { FS_COARSE_SUMS = 6 };
enum {
  FS_FINE_NEAREST,
  FS_FINE_LIGHTEST,
  FS_FINE_BELOW,
  FS_FINE_ENERGY_BELOW,
  FS_FINE_TAIL,
  FS_FINE_MOMENT,
  FS_FINE_OWN,
  /* From FS_FINE_OWN on, for Fermi-Dirac with g = f (1 - f) and d = e - mu. An odd sum has a factor 1 - 2 f,
   * and the even one its square. */
  FS_FERMI_G = FS_FINE_OWN,
  FS_FERMI_G_ODD,
  FS_FERMI_G_EVEN,
  FS_FERMI_D_G,
  FS_FERMI_D_G_ODD,
  FS_FERMI_LOG,
  FS_FERMI_SUMS,
  /* and for a Hermite series: */
  FS_HERMITE_ENVELOPE = FS_FINE_OWN,
  FS_HERMITE_MOMENTS
};
enum {
  FS_SURVEY_LOWEST,
  FS_SURVEY_HIGHEST,
  FS_SURVEY_LIGHTEST,
  FS_SURVEY_BAD_WEIGHTS,
  FS_SURVEY_BAD_LEVELS,
  FS_SURVEY_HIGH,
  FS_SURVEY_LOW,
  FS_SURVEY_SUMS
};
enum { FS_COUNT_BELOW, FS_COUNT_ABOVE, FS_COUNT_HIGH, FS_COUNT_LOW, FS_COUNT_ENERGY, FS_COUNT_SUMS };
enum { FS_TAILS_ELECTRONS = 0, FS_TAILS_HOLES = 3, FS_TAILS_SUMS = 6 }; /* each with density and curvature */
enum {
  FS_OBSERVE_ENERGY,
  FS_OBSERVE_ENTROPY,
  FS_OBSERVE_BALANCE,
  FS_OBSERVE_DENSITY,
  FS_OBSERVE_FIRST,
  FS_OBSERVE_SECOND,
  FS_OBSERVE_N,
  FS_OBSERVE_P,
  FS_OBSERVE_SUMS
};

enum {
  FS_TAYLOR_ORDER = 5,
  FS_MAX_SUMS = FS_HERMITE_MOMENTS + FS_MAX_TERMS + FS_TAYLOR_ORDER + 1,
  FS_SAMPLE_LEVELS = 2048
};

typedef struct {
  const fs_method *method;
  double anchor, offset;           /* the smearing's centre is their sum, which need not be a double */
  double beta;                     /* 1 / kT */
  double weight;                   /* of each level of a system without weights */
  double reach;                    /* fine pass: levels further from the centre count as this far */
  double origin, pivot;            /* weight is counted from the origin, and levels are split at the pivot */
  double rounder;                  /* see fs_add_exactly */
  double depth_above, depth_below; /* the distances at which the two tails are scaled to 1 */
  double vbm, cbm, fill, vacancy;  /* the kT = 0 filling; the last two matter where vbm == cbm */
  int lift;                        /* tails pass: its sums are multiplied by 2^lift */
  bool sampled;                    /* read only the levels that fs_sample_index picks */
} fs_request;

FS_CONSTANT int fs_hermite_moments(fs_family family) {
  return fs_series_terms(family) + FS_TAYLOR_ORDER + 1;
}

FS_CONSTANT int fs_pass_minima(fs_pass pass) {
  return pass == FS_PASS_SURVEY ? 3 : pass == FS_PASS_FINE || pass == FS_PASS_COUNT ? 2 : 0;
}

FS_CONSTANT int fs_pass_sums(fs_pass pass, fs_family family) {
  switch (pass) {
  case FS_PASS_SPREAD: return FS_SPREAD_SUMS;
  case FS_PASS_COARSE: return FS_COARSE_SUMS;
  case FS_PASS_FINE:
    return family == FS_FERMI ? FS_FERMI_SUMS : FS_HERMITE_MOMENTS + fs_hermite_moments(family);
  case FS_PASS_SURVEY: return FS_SURVEY_SUMS;
  case FS_PASS_COUNT: return FS_COUNT_SUMS;
  case FS_PASS_TAILS: return FS_TAILS_SUMS;
  default: return FS_OBSERVE_SUMS;
  }
}

/* Level j of the sample: eight neighbours from each of 256 equal strata. Golden-ratio steps place them within
 * the strata, so that neither sorted levels nor any period of bands biases the sample. */
FS_INLINE int64_t fs_sample_index(int j, int64_t length) {
  int64_t stratum = j / 8, position = stratum * 65536 + stratum * 40503 % 65536;
  return (position * (length / 8) >> 24) * 8 + j % 8;
}

FS_INLINE fs_request fs_request_at(const fs_method *method, double anchor, double beta, double weight) {
  fs_request request = {method, anchor, 0, beta, weight, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, false};
  return request;
}

#endif

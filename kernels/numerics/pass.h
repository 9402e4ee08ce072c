/* A *pass* reads some of a system's levels once and returns a few minima and sums. This is the list of
 * passes.
 *
 * A backend's team has a `system`, counts its `passes` over all of that, and supplies:
 *   FS_RUN_PASS(team, method, pass, family, request, sums)   its results, the same in every thread
 *   fs_team_samples(team)                                    whether it brackets from a sample first
 *   fs_team_bins(team)                                       the bins in its histogram
 *   fs_terms_per_lane(team)                                  the longest run of plain additions in a sum
 *   fs_team_writes(team)                                     whether this thread is the one to store results
 * `pass` is a compile-time constant. */
#ifndef FS_PASS_H
#define FS_PASS_H

#include "numerics/batch.h"
#include "numerics/smearing.h"

typedef enum {
  FS_PASS_RANGE,     /* the lowest and highest level, and the weights' spread */
  FS_PASS_HISTOGRAM, /* the bins in which the weight from the bottom reaches two thresholds */
  FS_PASS_SELECT,    /* sums the levels below a window and keeps those inside it */
  FS_PASS_SURVEY,    /* bad values, and the exact total weight */
  FS_PASS_COUNT,     /* the weight below a pivot, and the pivot's neighbours */
  FS_PASS_TAILS,     /* electrons above and holes below a pivot, scaled */
  FS_PASS_OBSERVE,   /* the results at a known mu */
  FS_PASS_OCCUPY,    /* writes the occupations */
  FS_PASS_ESTIMATE,  /* the Fermi-Dirac count and five derivatives, in single precision */
  FS_PASS_EXPAND     /* all that a Taylor series of the Fermi-Dirac count, energy and entropy needs */
} fs_pass;

/* What a pass reads: every level, those that the last selection kept, or from FS_SAMPLE on, a sample of
 * 2^(source - FS_SAMPLE) levels. */
enum { FS_EVERY_LEVEL, FS_KEPT_LEVELS, FS_SAMPLE };

/* Where each pass leaves its results. Minima come first; a maximum is kept as the minimum of its negative. */
enum { FS_RANGE_LOWEST, FS_RANGE_HIGHEST, FS_RANGE_WEIGHT, FS_RANGE_SQUARES, FS_RANGE_SUMS };
enum { FS_HISTOGRAM_SUMS = 2 };
enum {
  FS_SELECT_LIGHTEST,
  FS_SELECT_HIGH,
  FS_SELECT_LOW,
  FS_SELECT_ENERGY,
  FS_SELECT_WEIGHT,
  FS_SELECT_CHECK,
  FS_SELECT_KEPT, /* infinite if they did not fit; the team fills it in */
  FS_SELECT_SUMS
};
enum { FS_SURVEY_HIGH, FS_SURVEY_LOW, FS_SURVEY_BAD_WEIGHTS, FS_SURVEY_BAD_LEVELS, FS_SURVEY_SUMS };
enum { FS_COUNT_BELOW, FS_COUNT_ABOVE, FS_COUNT_HIGH, FS_COUNT_LOW, FS_COUNT_SUMS };
enum { FS_TAILS_ELECTRONS = 0, FS_TAILS_HOLES = 3, FS_TAILS_SUMS = 6 }; /* each with density and curvature */
enum {
  FS_OBSERVE_COUNT,
  FS_OBSERVE_ENERGY,
  FS_OBSERVE_MAGNITUDE, /* of the energy's terms */
  FS_OBSERVE_ENTROPY,
  FS_OBSERVE_BALANCE,
  FS_OBSERVE_DENSITY,
  FS_OBSERVE_FIRST,
  FS_OBSERVE_SECOND,
  FS_OBSERVE_N,
  FS_OBSERVE_P,
  FS_OBSERVE_SUMS
};
enum { FS_ESTIMATE_SUMS = 6 };
/* With g = f (1 - f) and d = e - mu. An odd sum has a factor 1 - 2 f, and the even one its square. */
enum {
  FS_EXPAND_NEAREST,
  FS_EXPAND_LIGHTEST,
  FS_EXPAND_BELOW,
  FS_EXPAND_ENERGY_BELOW,
  FS_EXPAND_TAIL,
  FS_EXPAND_MOMENT,
  FS_EXPAND_G,
  FS_EXPAND_G_ODD,
  FS_EXPAND_G_EVEN,
  FS_EXPAND_D_G,
  FS_EXPAND_D_G_ODD,
  FS_EXPAND_LOG,
  FS_EXPAND_SUMS,
  FS_MAX_SUMS = FS_EXPAND_SUMS
};

/* The share of a partly filled level that is full, and the rest. Each is accurate however small. */
typedef struct {
  double fill, vacancy;
} fs_share;

typedef struct {
  int source;
  int lift, most_ticks;  /* see fs_tail_decay and fs_ticks_of */
  double anchor, offset; /* the smearing's centre is their sum, which need not be a double */
  double beta;           /* 1 / kT */
  double low, high;      /* a window's edges; where bin 1 starts; the band edges when observing */
  double origin, pivot;  /* weight is counted from the origin, and levels are split at the pivot */
  double rounder;        /* see fs_add_exactly */
  double depth, unscale; /* see fs_tail_decay */
  double reach; /* expanding: padding lies this far above the centre, and no level counts as further */
  double bins_per_energy, ticks_per_weight, thresholds[FS_HISTOGRAM_SUMS];
  fs_share neutral; /* of a level at both band edges */
  fs_share step;    /* of a level at a step function's mu */
} fs_request;

FS_CONSTANT bool fs_pass_smears(fs_pass pass) {
  return pass == FS_PASS_TAILS || pass == FS_PASS_OBSERVE || pass == FS_PASS_OCCUPY;
}

FS_CONSTANT int fs_pass_minima(fs_pass pass) {
  return pass == FS_PASS_RANGE || pass == FS_PASS_COUNT || pass == FS_PASS_EXPAND ? 2
                                                                                  : pass == FS_PASS_SELECT;
}

FS_CONSTANT int fs_pass_sums(fs_pass pass) {
  switch (pass) {
  case FS_PASS_RANGE: return FS_RANGE_SUMS;
  case FS_PASS_HISTOGRAM: return FS_HISTOGRAM_SUMS;
  case FS_PASS_SELECT: return FS_SELECT_SUMS;
  case FS_PASS_SURVEY: return FS_SURVEY_SUMS;
  case FS_PASS_COUNT: return FS_COUNT_SUMS;
  case FS_PASS_TAILS: return FS_TAILS_SUMS;
  case FS_PASS_OBSERVE: return FS_OBSERVE_SUMS;
  case FS_PASS_ESTIMATE: return FS_ESTIMATE_SUMS;
  case FS_PASS_EXPAND: return FS_EXPAND_SUMS;
  default: return 0;
  }
}

FS_INLINE fs_request fs_request_on(int source) {
  fs_request request = {source};
  return request;
}

/* A sample has a run of neighbours from each of its equal strata: in a long system the 8 that memory delivers
 * together, and else 1. Golden-ratio steps place the runs within the strata, so that neither sorted levels
 * nor any period of bands biases the sample. */
FS_INLINE int fs_sample_index(int source, int j, int length) {
  int run_bits = length > 4096 ? 3 : 0, stratum = j >> run_bits;
  uint32_t position = ((uint32_t)stratum << 16 | ((uint32_t)stratum * 40503 & 0xffff))
                      << (16 + run_bits - (source - FS_SAMPLE));
  return (int)((uint64_t)position * (uint32_t)(length >> run_bits) >> 32 << run_bits) +
         (j - (stratum << run_bits));
}

/* How many levels a team that samples can keep. */
FS_CONSTANT int64_t fs_window_capacity(int64_t length) {
  return length <= 131072 ? length / 2 : 32768 + length / 4;
}

#endif

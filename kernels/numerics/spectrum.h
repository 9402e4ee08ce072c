/* A *spectrum* is a system's levels as a solver sees them: only through *passes*. A pass reads the levels
 * once, and gives every thread of the team a few sums.
 *
 * Each pass has a header in passes/, with its arguments, its sums, what one level adds to them, and the
 * declaration of the function that runs it. A backend defines that function for its own kind of spectrum,
 * which is a structure that starts with an fs_spectrum. It need define only the passes that its solver uses.
 *
 * A level of weight 0 adds nothing to any pass, whatever it holds. So backends pad with such levels. */
#ifndef FS_SPECTRUM_H
#define FS_SPECTRUM_H

#include "numerics/sample.h"
#include "numerics/team.h"

typedef struct {
  fs_team team;
  const fs_method *method;
  fs_system system;
  bool is_helper;        /* several teams share the system, and another one stores its results */
  bool is_long;          /* it is bracketed from a sample, and selected twice */
  bool keeps_no_weights; /* the levels have one weight, so the kept ones do not carry it */
  int bins;              /* of its histogram */
  int capacity;          /* how many levels a selection can keep */
  int kept;              /* how many the last one did */
  int terms_per_lane;    /* the longest run of plain additions in a sum over every level */
  int passes;            /* for this point, so far */
  int64_t bytes_read;    /* of levels and weights, by those passes */
  bool just_binned;      /* the last pass was a histogram */
} fs_spectrum;

/* The *source* of a pass is which levels it reads: all, those that the last selection kept, or from FS_SAMPLE
 * on, a sample of 2^(source - FS_SAMPLE) levels; see sample.h. */
enum { FS_EVERY_LEVEL, FS_KEPT_LEVELS, FS_SAMPLE };

/* A CPU keeps each sum once for each lane of a vector. `sums` points at the calling lane's first one. */
#define FS_SUM(k) sums[(ptrdiff_t)(k)*FS_LANES]

/* Starts to count what a point costs. */
FS_INLINE void fs_reset_cost(fs_spectrum *spectrum) {
  spectrum->passes = 0;
  spectrum->bytes_read = 0;
}

/* Whether the calling thread is the one of all that stores the system's results. */
FS_INLINE bool fs_stores_results(const fs_spectrum *spectrum) {
  return !spectrum->is_helper && fs_team_writes(&spectrum->team);
}

/* Kept levels and their weights are always doubles. */
FS_INLINE int64_t fs_bytes_of_source(const fs_spectrum *spectrum, int source) {
  const fs_system *system = &spectrum->system;
  if (source == FS_KEPT_LEVELS) return (int64_t)spectrum->kept * (spectrum->keeps_no_weights ? 8 : 16);
  const int bytes_each = (system->single ? 4 : 8) + (system->weights ? 8 : 0);
  return source == FS_EVERY_LEVEL ? system->length * bytes_each : (int64_t)bytes_each << (source - FS_SAMPLE);
}

/* A backend calls this for each pass. The blocks of a GPU team share one histogram that is never cleared. The
 * pass between two histograms is what keeps a fast block from adding to it while a slow one reads. */
FS_INLINE void fs_note_pass(fs_spectrum *spectrum, int source, bool is_histogram) {
  assert(!(is_histogram && spectrum->just_binned));
  spectrum->just_binned = is_histogram;
  spectrum->passes++;
  spectrum->bytes_read += fs_bytes_of_source(spectrum, source);
}

/* How many levels of a long system a selection can keep: half, with room for the error of its sample. Past
 * 2^17 levels, memory counts for more. */
FS_CONSTANT int64_t fs_window_capacity(int64_t length) {
  return length <= 131072 ? length * 5 / 8 : 49152 + length / 4;
}

/* Lowers a minimum without a branch. */
FS_INLINE void fs_lower_if(bool condition, double value, double *least) {
  *least = (condition & (value < *least)) ? value : *least;
}

/* A power of two comfortably above a count, for fs_add_exactly. */
FS_INLINE double fs_rounder(double count) {
  const uint64_t exponent_bits = 0x7ff0000000000000U;
  return fs_from_bits(fs_bits(fs_min(8 * count, 1e300)) & exponent_bits);
}

/* Adds a weight to two neighbouring sums: a multiple of ulp(rounder) to the first, and the remainder to the
 * second. The multiples add up without error, in any order, while their sum is under `rounder`. So the pair
 * has twice the precision of a double, and is joined like any other sums. */
FS_INLINE void fs_add_exactly(double weight, double rounder, double *sums) {
  const double high = (weight + rounder) - rounder;
  FS_SUM(0) += high;
  FS_SUM(1) += weight - high;
}

#endif

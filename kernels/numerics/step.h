/* The safeguarded step that every search for a root takes.
 *
 * A solver evaluates its own equation, and proposes the next place by Newton's or Halley's method. This file
 * keeps the bracket around the root, and replaces a proposal that would leave it or that gains too little. So
 * a search converges as fast as its method where that works, and else about as fast as bisection. */
#ifndef FS_STEP_H
#define FS_STEP_H

#include "numerics/portable.h"

/* A step must be shorter than this fraction of the step before the last one. Any fraction under 1 ends a
 * cycle. This one lets Newton's method go on at a triple root, as at a band edge, where two steps gain 4/9.
 */
#define FS_LEAST_GAIN 0.7

typedef struct {
  double low, high;               /* the root lies between them; either may be infinite */
  double at;                      /* where the equation was last evaluated, or NaN */
  double last_step, earlier_step; /* the lengths of the two steps that led there, or infinity */
  double stride;                  /* the longest step while an end is infinite */
} fs_root_search;

/* A search that has evaluated nothing yet. With an infinite end, the caller sets its stride. */
FS_INLINE fs_root_search fs_search_between(double low, double high) {
  const fs_root_search search = {.low = low,
                                 .high = high,
                                 .at = FS_NAN,
                                 .last_step = FS_INFINITY,
                                 .earlier_step = FS_INFINITY,
                                 .stride = FS_INFINITY};
  return search;
}

/* Notes that the equation was evaluated at `at`, and on which side of that the root lies. */
FS_INLINE void fs_narrow_search(fs_root_search *search, double at, bool root_is_above) {
  const double step = fabs(at - search->at);
  search->earlier_step = search->last_step;
  search->last_step = step < FS_INFINITY ? step : FS_INFINITY;
  search->at = at;
  if (root_is_above)
    search->low = at;
  else
    search->high = at;
}

/* Whether a place lies strictly inside the bracket. A NaN does not. */
FS_INLINE bool fs_is_bracketed(const fs_root_search *search, double place) {
  return place > search->low && place < search->high;
}

/* Where to evaluate next: at `proposal` if that is safe, else at `fallback` if that is inside the bracket,
 * and else at the bracket's middle. Either may be NaN. Both ends of the bracket must be finite. */
FS_INLINE double fs_safeguarded_step(const fs_root_search *search, double proposal, double fallback) {
  const bool gains = fabs(proposal - search->at) < FS_LEAST_GAIN * search->earlier_step;
  if (gains && fs_is_bracketed(search, proposal)) return proposal;
  if (fs_is_bracketed(search, fallback)) return fallback;
  return 0.5 * search->low + 0.5 * search->high;
}

/* The same for a bracket that may have an infinite end. Toward that end no step is longer than the stride,
 * which grows fourfold whenever a step uses over half of it. */
FS_INLINE double fs_safeguarded_open_step(fs_root_search *search, double proposal) {
  if (fs_is_finite(search->high - search->low)) return fs_safeguarded_step(search, proposal, FS_NAN);
  const double at = search->at;
  double next = proposal;
  if (!fs_is_bracketed(search, proposal) || !(fabs(proposal - at) < search->stride))
    next = at == search->low ? at + search->stride : at - search->stride;
  if (fabs(next - at) > 0.5 * search->stride) search->stride *= 4;

  /* Steps that seek the bracket's other end set no limit on those inside it. */
  search->at = FS_NAN;
  return next;
}

#endif

/* Step 2, search: finds mu on a window. The filling at kT = 0 gives the pivot and the start of a balance,
 * whose root is mu. The closed-shell rule of docs/method.md decides which count that balance is for. */
#ifndef FS_SEARCH_H
#define FS_SEARCH_H

#include "numerics/balance.h"
#include "numerics/filling.h"

/* The offset, in kT, at which a lone level with these odds of being filled would put mu. For a Gaussian it is
 * a rough inverse of erfc. */
FS_INLINE double fs_offset_for_odds(const fs_method *method, double filled, double vacant) {
  const double log_odds = fs_rough_log(filled) - fs_rough_log(vacant);
  if (method->family == FS_FERMI) return log_odds;
  return log_odds * fs_reciprocal_float(sqrtf((float)fabs(log_odds) + 5));
}

/* Pivots on the side of the crossing's level that leaves it at most half full of carriers. It starts in the
 * middle of a gap, or else where that level alone would put mu. */
FS_INLINE fs_balance fs_balance_at_crossing(const fs_method *method, const fs_window *window,
                                            const fs_point *point, const fs_crossing *crossing,
                                            const fs_target *target, bool closed) {
  const double without_level = fs_surplus(&crossing->lower, target);
  const double with_level = fs_surplus(&crossing->upper, target);
  const bool mostly_filled = with_level < -without_level;
  fs_balance balance = fs_balance_at_mu(FS_NAN);
  balance.below = mostly_filled ? crossing->upper.below : crossing->lower.below;
  balance.above = mostly_filled ? crossing->upper.above : crossing->lower.above;
  if (window->smears_all) { /* the sums run past the window, so its edges stand in for neighbours that it
                               lacks */
    balance.below = fs_max(balance.below, fs_just_below(window->edges.least));
    balance.above = fs_min(balance.above, fs_just_above(window->edges.most));
  }
  balance.surplus = mostly_filled ? with_level : without_level;
  balance.closed = closed;
  if (balance.surplus == 0) {
    balance.anchor = fs_midpoint(balance.below, balance.above);
    balance.offset = 0.5 * ((balance.below - balance.anchor) + (balance.above - balance.anchor));
    return balance;
  }
  balance.anchor = balance.surplus > 0 ? balance.below : balance.above;
  if (without_level < 0 && with_level > 0) {
    balance.offset = point->kT * fs_offset_for_odds(method, -without_level, with_level);
    if (point->kT == 0) balance.at_anchor = fs_occupancy_at_crossing(crossing, target);
  }
  return balance;
}

/* Sets up the balance for the point's count. If that takes the shell as `closed`, the target is the excess
 * alone, counted from the middle of the closed range. Returns false if the window lacks the level that the
 * count ends in. Levels that are not `countable` leave the pivot at the shell. */
FS_STEP bool fs_start_balance(fs_spectrum *spectrum, const fs_window *window, const fs_shell *shell,
                              const fs_point *point, bool closed, bool countable, fs_balance *balance) {
  fs_target target = fs_target_from_bottom(point->electrons, point->excess);
  fs_crossing crossing = shell->crossing;
  if (closed) {
    target.origin = fs_just_above(crossing.lower.below);
    target.amount = point->excess;
    target.extra = 0;
    crossing.lower.high = 0;
    crossing.lower.low = 0;
    crossing.upper.high = 0;
    crossing.upper.low = 0;
  }
  const bool may_move = countable && !(closed && point->excess == 0);
  if (may_move && !fs_move_crossing(spectrum, window, &target, false, &crossing)) return false;
  const fs_balance start =
      fs_balance_at_crossing(spectrum->method, window, point, &crossing, &target, closed);
  if (!fs_is_finite(start.anchor)) return false;
  *balance = start;
  return true;
}

/* What is known of mu = anchor + offset before the search. With a NaN anchor, nothing is. */
typedef struct {
  double anchor, offset;
  bool is_answer; /* the search then only anchors it at the filling, for the observe step */
} fs_hint;

FS_INLINE fs_hint fs_no_hint(void) {
  const fs_hint none = {.anchor = FS_NAN, .offset = 0, .is_answer = false};
  return none;
}

/* Starts the balance at the hint, if a root could be there: within reach of the anchor. */
FS_INLINE void fs_take_hint(const fs_spectrum *spectrum, const fs_hint *hint, double kT,
                            fs_balance *balance) {
  if (isnan(hint->anchor)) return;
  const double offset = (hint->anchor - balance->anchor) + hint->offset;
  const double reach = fs_reach(spectrum->method, spectrum->system.length) * kT;
  if (hint->is_answer || (fabs(offset) < reach && fs_is_monotone(spectrum->method->family)))
    balance->offset = offset;
}

/* The root of the monotone count: Fermi-Dirac's or the Gaussian's, or the step function's at kT = 0. Returns
 * a status or FS_TOO_NARROW. `smeared` is the window's fs_smeared_window.
 *
 * It first solves with the shell closed. If mu then lies where the shell is not closed, it solves with the
 * count as given. Should that in turn put mu where the shell is closed, the count jumps across the target at
 * the edge between the two, and that edge is mu.
 *
 * With `noise` (see fs_solve_balance) the window's levels are quadrature nodes, which cannot be counted. */
FS_STEP int fs_search_monotone(fs_spectrum *spectrum, const fs_window *window, const fs_window *smeared,
                               const fs_shell *shell, const fs_point *point, const fs_hint *hint,
                               double noise, fs_balance *balance) {

  const bool countable = !(noise > 0);
  const fs_split *at_shell = &shell->crossing.lower;
  const bool closing_changes_count = at_shell->high - point->electrons != -at_shell->low;
  double edge = FS_NAN;
  for (int closed = fs_closes(shell); closed >= 0; closed--) {
    if (!fs_start_balance(spectrum, window, shell, point, closed, countable, balance)) {
      if (!countable || fs_drops_levels(window)) return FS_TOO_NARROW;
      if (closed) continue; /* the levels on that side cannot hold the excess */
      return fs_is_finite(edge) ? FERMISOLVE_STATUS_OK : FERMISOLVE_STATUS_NOT_CONVERGED;
    }
    fs_take_hint(spectrum, hint, point->kT, balance);
    if (hint->is_answer) break;
    if (point->kT > 0) FS_TRY(fs_solve_balance(spectrum, smeared, point, noise, balance));

    const bool in_closed_range = fs_is_closed_at(shell, balance->anchor, balance->offset);
    if (closed && (in_closed_range || !closing_changes_count)) break;
    if (closed) {
      const bool below_range = balance->offset < shell->closed.least - balance->anchor;
      edge = below_range ? shell->closed.least : shell->closed.most;
    } else if (in_closed_range && fs_is_finite(edge) && point->kT > 0) {
      balance->anchor = edge;
      balance->offset = 0;
    }
  }
  return FERMISOLVE_STATUS_OK;
}

#endif

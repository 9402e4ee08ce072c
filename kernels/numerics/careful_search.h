/* The search that handles every system: refusals, empty and full, closed shells, kT = 0, and the properties.
 */
#ifndef FS_CAREFUL_SEARCH_H
#define FS_CAREFUL_SEARCH_H

#include "numerics/fast_search.h"
#include "numerics/ripple_search.h"

FS_ANY_TEAM
FS_INLINE int fs_classify(const fs_team *team, const fs_method *method, fs_survey *survey) {
  const fs_system *system = &team->system;
  double electrons = system->electrons, excess = system->excess;
  int status = fs_take_survey(team, method, survey);
  if (status) return status;
  if (!(system->kT >= 0 && system->kT <= DBL_MAX)) return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (!(electrons >= 0 && fs_is_finite(electrons + excess) && electrons + excess >= 0))
    return FERMISOLVE_STATUS_BAD_ELECTRONS;
  if (electrons + excess == 0) return FERMISOLVE_STATUS_EMPTY;
  fs_ledger neutral = {-FS_INFINITY, electrons, 0}, doped = {-FS_INFINITY, electrons, excess};
  double room = fs_surplus(survey->high, survey->low, &doped);
  if (fabs(fs_surplus(survey->high, survey->low, &neutral)) <= method->tolerance * electrons)
    room = -excess;
  else if (fabs(room) <= method->tolerance * (electrons + excess))
    room = 0;
  return room > 0    ? FERMISOLVE_STATUS_OK
         : room == 0 ? FERMISOLVE_STATUS_FULL
                     : FERMISOLVE_STATUS_BAD_ELECTRONS;
}

/* The kT = 0 balance with the shell closed: the excess is counted from the middle of the closed range.
 * Returns false if the levels on that side cannot hold it. */
FS_ANY_TEAM
FS_OUTLINE bool fs_closed_balance(const fs_team *team, const fs_method *method, const fs_survey *survey,
                                  const fs_shell *shell, fs_balance *balance) {
  const fs_split *middle = &shell->middle;
  double excess = team->system.excess;
  if (excess == 0) {
    fs_balance neutral = {*middle, 0.5 * middle->below + 0.5 * middle->above, 0, 0, 0, 0, 0, true};
    *balance = neutral;
    balance->split.surplus = 0;
    return true;
  }
  fs_ledger ledger = {middle->pivot, excess, 0};
  double far = fs_split_at(team, method, &ledger, excess > 0 ? FS_INFINITY : -FS_INFINITY).surplus;
  if (excess > 0 ? far <= 0 : far >= 0) return false;
  fs_crossing range = {excess > 0 ? middle->above : survey->lowest, excess > 0 ? -excess : far,
                       excess > 0 ? far : -excess};
  range = fs_find_crossing(team, method, &ledger, false, range, excess > 0 ? survey->highest : middle->below,
                           FS_NAN);
  *balance = fs_balance_at(team, method, &ledger, range);
  balance->closed = true;
  return true;
}

/* Solves with the shell closed, and if mu then lies where it is not closed, with the count as given. Should
 * that in turn put mu where the shell is closed, the count jumps across the target at the edge between the
 * two. */
FS_ANY_TEAM
FS_OUTLINE bool fs_solve_monotone(const fs_team *team, const fs_method *method, fs_family family,
                                  const fs_survey *survey, const fs_shell *shell, double hint,
                                  fs_balance *balance) {
  const fs_system *system = &team->system;
  double edge = FS_NAN;
  if (shell->closed && fs_closed_balance(team, method, survey, shell, balance)) {
    if (system->kT > 0 && !fs_solve_balance(team, method, family, balance, hint)) return false;
    if (shell->middle.surplus == 0 || fs_is_closed_at(shell, balance->anchor, balance->offset)) return true;
    edge = balance->offset < shell->from - balance->anchor ? shell->from : shell->to;
    hint = balance->anchor + balance->offset;
  }
  fs_ledger ledger = {-FS_INFINITY, system->electrons, system->excess};
  if (!(fs_surplus(survey->high, survey->low, &ledger) > 0)) return fs_is_finite(edge);
  fs_crossing crossing =
      fs_fill_from_bottom(team, method, survey, &ledger, false, fs_is_finite(hint) ? hint : shell->vbm);
  *balance = fs_balance_at(team, method, &ledger, crossing);
  if (system->kT == 0) return true;
  if (!fs_solve_balance(team, method, family, balance, hint)) return false;
  if (fs_is_finite(edge) && fs_is_closed_at(shell, balance->anchor, balance->offset)) {
    balance->anchor = edge;
    balance->offset = 0;
  }
  return true;
}

/* -p ln p, given p and 1 - p. */
FS_INLINE double fs_mixing(double p, double complement) {
  return p > 0 ? -p * (p < 0.5 ? log(p) : log1p(-complement)) : 0.0;
}

/* The results where f is a step function: at kT = 0, and for empty and full systems. */
FS_ANY_TEAM
FS_OUTLINE void fs_observe_step(const fs_team *team, const fs_method *method, const fs_shell *shell,
                                const fs_balance *balance, fermisolve_result *result) {
  double excess = team->system.excess;
  bool partial = balance->weight > 0;
  result->mu = balance->anchor;
  result->energy = balance->split.energy;
  result->entropy = result->residual = 0;
  if (partial) {
    result->energy -= balance->split.surplus * balance->level;
    result->entropy = balance->weight * (fs_mixing(balance->fill, balance->vacancy) +
                                         fs_mixing(balance->vacancy, balance->fill));
  }
  if (!method->properties) return;
  result->dn_dmu = partial ? FS_INFINITY : 0.0;
  result->heat_capacity = 0;
  /* n - p is the excess. A level that `electrons` fills in part holds both kinds of carrier. */
  double shared = 0;
  if (shell->vbm == shell->cbm) {
    fs_ledger from_level = {shell->vbm, 0, 0};
    double weight = fs_split_at(team, method, &from_level, fs_just_above(shell->vbm)).surplus;
    double moved = fs_max(-shell->fill * weight, fs_min(excess, shell->vacancy * weight));
    shared = excess > 0 ? shell->fill * (shell->vacancy * weight - moved)
                        : shell->vacancy * (shell->fill * weight + moved);
  }
  result->n = shared + fs_max(excess, 0);
  result->p = shared + fs_max(-excess, 0);
}

/* The results at kT > 0. With `only_properties`, mu, energy and entropy stay as the fast search left them. */
FS_ANY_TEAM
FS_OUTLINE void fs_observe(const fs_team *team, const fs_method *method, const fs_shell *shell,
                           const fs_balance *balance, bool only_properties, fermisolve_result *result) {
  double sums[FS_OBSERVE_SUMS];
  fs_request request = fs_request_for(&team->system, method, method->family, balance, balance->offset);
  request.vbm = shell->vbm;
  request.cbm = shell->cbm;
  request.fill = shell->fill;
  request.vacancy = shell->vacancy;
  FS_RUN_PASS(team, FS_PASS_OBSERVABLES, method->family, &request, sums);
  if (!only_properties) {
    result->mu = balance->anchor + balance->offset;
    result->energy = sums[FS_OBSERVE_ENERGY];
    result->entropy = sums[FS_OBSERVE_ENTROPY];
    result->residual = sums[FS_OBSERVE_BALANCE] + balance->split.surplus;
  }
  if (!method->properties) return;
  double density = sums[FS_OBSERVE_DENSITY], first = sums[FS_OBSERVE_FIRST],
         x = balance->offset * request.beta;
  result->dn_dmu = density * request.beta;
  /* At a minimum of the count error dN/dmu is 0, so no shift of mu keeps the count; the entropy's change at
   * fixed mu remains. */
  if (result->status == FERMISOLVE_STATUS_INEXACT || fabs(density) < 1e-7 * fabs(first))
    result->heat_capacity = sums[FS_OBSERVE_SECOND] - 2 * x * first + x * x * density;
  else
    result->heat_capacity = density != 0 ? sums[FS_OBSERVE_SECOND] - first * (first / density) : 0.0;
  result->n = sums[FS_OBSERVE_N];
  result->p = sums[FS_OBSERVE_P];
}

/* With `solved`, *mu is the fast search's answer and only the properties are added. Otherwise it is a hint on
 * entry. On return *fill is the occupation of a level that lies exactly at a step function's mu. */
FS_ANY_TEAM
FS_OUTLINE void fs_careful_search(const fs_team *team, const fs_method *method, bool solved, fs_position *mu,
                                  double *fill, fermisolve_result *result) {
  const fs_system *system = &team->system;
  fs_survey survey;
  int status = fs_classify(team, method, &survey);
  if (status >= FERMISOLVE_STATUS_BAD_ELECTRONS) {
    *result = fs_blank_result(status);
    return;
  }
  fs_shell shell = fs_find_shell(team, method, &survey, mu->anchor);
  fs_balance balance = {{0, 0, 0, 0, 0}, mu->anchor, mu->offset, 0, 0, 0, 0, false};
  bool step = system->kT == 0 || status != FERMISOLVE_STATUS_OK;
  if (status != FERMISOLVE_STATUS_OK) {
    fs_ledger none = {-FS_INFINITY, 0, 0};
    balance.anchor = status == FERMISOLVE_STATUS_EMPTY ? -FS_INFINITY : FS_INFINITY;
    balance.offset = 0;
    balance.split = fs_split_at(team, method, &none, balance.anchor);
  } else if (!solved) {
    fs_family monotone = method->family == FS_FERMI ? FS_FERMI : FS_GAUSS;
    if (!fs_solve_monotone(team, method, monotone, &survey, &shell, mu->anchor, &balance))
      status = FERMISOLVE_STATUS_NOT_CONVERGED;
    else if (!step && method->family != monotone)
      status = fs_ripple_search(team, method, &shell, &balance);
  }
  result->status = status;
  if (status == FERMISOLVE_STATUS_NOT_CONVERGED) return;
  if (step)
    fs_observe_step(team, method, &shell, &balance, result);
  else
    fs_observe(team, method, &shell, &balance, solved, result);
  if (method->properties) {
    result->vbm = shell.vbm;
    result->cbm = shell.cbm;
  }
  mu->anchor = balance.anchor;
  mu->offset = balance.offset;
  *fill = balance.weight > 0 ? balance.fill : 0.5;
}

#endif

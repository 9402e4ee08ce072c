/* One system at one point, from levels to results: select, search and observe, and again on a wider window
 * if that one proves too narrow. Include it after defining the team (see pass.h). */
#ifndef FS_SOLVE_H
#define FS_SOLVE_H

#include "numerics/expansion.h"
#include "numerics/non_monotone.h"
#include "numerics/point.h"

/* A window with its shell. It serves all of a system's points whose kT is in one class, and depends on
 * nothing but those. So it does not matter which points a team gets. */
typedef struct {
  fs_window window;
  fs_shell shell;
  int kT_class;
  int width, least_width; /* the present one, and the narrowest that holds the shell */
} fs_selection;

FS_INLINE fs_selection fs_no_selection(void) {
  fs_selection none = {{0}};
  none.kT_class = INT32_MIN;
  return none;
}

FS_INLINE fs_demand fs_demand_of(const fs_batch *batch, int64_t system, int64_t length, double electrons,
                                 int kT_class, int width) {
  const fs_method *method = &batch->method;
  fs_interval excess = {0, 0};
  fs_demand demand = {{0, 0}, {FS_NAN, FS_NAN}, 0, width ? 7.5 : 2.5};
  if (method->mu_given)
    demand.mu = fs_swept_range(batch, FS_MU, system);
  else
    excess = fs_swept_range(batch, FS_EXCESS, system);
  double slack = method->tolerance * (electrons + fs_max(excess.most, 0));
  demand.count.least = electrons + fs_min(excess.least, 0) - slack;
  demand.count.most = electrons + fs_max(excess.most, 0) + slack;
  double kT = fs_class_range(batch, system, kT_class).most;
  demand.reach = width == FS_WIDTHS - 1
                     ? FS_INFINITY
                     : fs_reach(method, length) * (width ? 3 : 1) * (kT > 0 ? fs_max(kT, 1e-300) : 0.0);
  return demand;
}

/* Widens from selection->width until the window holds the shell, if the system has one. */
FS_ANY_TEAM
FS_STEP void fs_select_with_shell(fs_team *team, const fs_batch *batch, int64_t system,
                                  const fs_outline *outline, double electrons, fs_selection *selection) {
  for (;; selection->width++) {
    fs_demand demand =
        fs_demand_of(batch, system, team->system.length, electrons, selection->kT_class, selection->width);
    selection->window = fs_select(team, &batch->method, outline, &demand);
    selection->shell.crossing.lower = selection->shell.crossing.upper = fs_unknown_split();
    selection->shell.closed.least = selection->shell.closed.most = FS_NAN;
    if (selection->window.status || !fs_is_count(electrons) ||
        fs_find_shell(team, &batch->method, &selection->window, electrons, &selection->shell) ||
        selection->width == FS_WIDTHS - 1)
      return;
  }
}

/* Searches and observes on one window, and stores the results. Returns the status or FS_TOO_NARROW, which is
 * stored as not converged. */
FS_ANY_TEAM
FS_STEP int fs_solve_on(fs_team *team, const fs_batch *batch, int64_t system, int64_t row,
                        const fs_selection *selection, const fs_point *point, double noise,
                        fs_balance *balance) {
  const fs_method *method = &batch->method;
  const fs_window *window = &selection->window;
  const fs_shell *shell = &selection->shell;
  int status = fs_classify(method, window, point), condition = FERMISOLVE_CONDITION_ROOT;
  *balance = fs_balance_without_search(status == FERMISOLVE_STATUS_EMPTY  ? -FS_INFINITY
                                       : status == FERMISOLVE_STATUS_FULL ? FS_INFINITY
                                                                          : point->mu);
  if (status == FERMISOLVE_STATUS_OK && method->mu_given) {
    const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
    fs_balance at_shell = fs_balance_at(method, point, &shell->crossing, &neutral, false);
    balance->above = at_shell.above;
    balance->surplus = fs_is_closed_at(shell, point->mu, 0) ? 0.0 : at_shell.surplus;
  } else if (status == FERMISOLVE_STATUS_OK) {
    status = fs_search_monotone(team, method, window, shell, point, noise, balance);
    if (status == FERMISOLVE_STATUS_OK && method->family >= FS_FEW_TERMS && point->kT > 0)
      status = fs_search_non_monotone(team, method, window, shell, point, balance, &condition);
  }
  fs_results results = fs_blank_results(status);
  results.of[FS_RESULT_CONDITION] = fs_from_bits((uint64_t)condition);
  if (fs_is_solved(status) && !fs_observe(team, method, window, shell, point, balance, &results))
    status = FS_TOO_NARROW;
  if (status == FS_TOO_NARROW) results = fs_blank_results(FERMISOLVE_STATUS_NOT_CONVERGED);
  fs_put_results(team, batch, system, row, point, results);
  if (!fs_is_solved(status)) balance->anchor = FS_NAN;
  return status;
}

/* Solves one point of team->system, which is the batch's system of that index. The selection is kept from the
 * team's last point of the same system. */
FS_ANY_TEAM
FS_STEP void fs_solve_point(fs_team *team, const fs_batch *batch, int64_t system, uint32_t index,
                            fs_selection *selection) {
  const fs_method *method = &batch->method;
  const fs_point point = fs_batch_point(batch, system, index);
  const int64_t row = system * batch->points + index - batch->first_item;
  fs_balance balance;
  bool known = selection->kT_class == fs_kT_class(point.kT);
  team->passes = 0;
  for (int width = known ? selection->least_width : 0;; width = selection->width + 1) {
    if (!known || selection->width != width) {
      fs_outline outline = fs_take_outline(team, method);
      fs_results results = fs_blank_results(FERMISOLVE_STATUS_OK);
      balance = fs_balance_without_search(fs_value_at(&batch->inputs[FS_GUESS], system));
      if (!known && fs_is_all_in_reach(batch, &team->system, &point, &outline) &&
          fs_solve_by_expansion(team, method, &outline, &point, &balance, &results)) {
        fs_put_results(team, batch, system, row, &point, results);
        *selection = fs_no_selection();
        break;
      }
      selection->kT_class = fs_kT_class(point.kT);
      selection->width = width;
      fs_select_with_shell(team, batch, system, &outline, point.electrons, selection);
      if (!known) selection->least_width = selection->width;
      known = true;
    }
    if (fs_solve_on(team, batch, system, row, selection, &point, 0, &balance) != FS_TOO_NARROW ||
        selection->width == FS_WIDTHS - 1)
      break;
  }
  if (team->system.occupations) fs_write_occupations(team, method, &point, &balance);
}

#endif

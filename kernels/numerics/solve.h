/* One system at one point, from levels to results: select, search and observe, and again on a wider window if
 * that one proves too narrow. */
#ifndef FS_SOLVE_H
#define FS_SOLVE_H

#include "numerics/expansion.h"
#include "numerics/non_monotone.h"
#include "numerics/observe.h"
#include "numerics/passes/occupy.h"
#include "numerics/point.h"
#include "numerics/select.h"

/* A window with its shell. It serves all of a system's points whose kT is in one class, and depends on
 * nothing but those. So it does not matter which points a team gets. */
typedef struct {
  fs_window window;
  fs_shell shell;
  int kT_class;
  int width;
  int least_width; /* the narrowest that holds the shell */
} fs_selection;

FS_INLINE fs_selection fs_no_selection(void) {
  const fs_selection none = {.kT_class = FS_NO_KT_CLASS};
  return none;
}

/* How far a window of that width extends past its bracket. */
FS_INLINE double fs_reach_at_width(const fs_method *method, int64_t length, double kT, int width) {
  if (width == FS_FULL_WIDTH) return FS_INFINITY;
  const double factor = width == FS_TRIPLE_WIDTH ? 3 : 1;
  return fs_reach(method, length) * factor * (kT > 0 ? fs_max(kT, FS_LEAST_WIDTH) : 0.0);
}

/* What all of a system's points in the selection's class ask of a window of its width. */
FS_INLINE fs_demand fs_demand_of(const fs_batch *batch, int64_t system, int64_t length, double electrons,
                                 const fs_selection *selection) {
  const fs_method *method = &batch->method;
  fs_demand demand;
  fs_interval excess = fs_between(0, 0);
  demand.mu = fs_between(FS_NAN, FS_NAN);
  if (method->mu_given)
    demand.mu = fs_swept_range(batch, FS_MU, system);
  else
    excess = fs_swept_range(batch, FS_EXCESS, system);

  const double slack = method->tolerance * (electrons + fs_max(excess.most, 0));
  demand.count.least = electrons + fs_min(excess.least, 0) - slack;
  demand.count.most = electrons + fs_max(excess.most, 0) + slack;
  const double hottest = fs_class_range(batch, system, selection->kT_class).most;
  demand.reach = fs_reach_at_width(method, length, hottest, selection->width);

  /* A bracket of 2.5 standard errors misses one time in 80, and the reach makes up for most of those. */
  demand.standard_errors = selection->width == FS_USUAL_WIDTH ? 2.5 : 7.5;
  return demand;
}

/* Selects for the selection's class, and widens from its width until the window holds the shell, if the
 * system has one. */
FS_STEP void fs_select_with_shell(fs_spectrum *spectrum, const fs_batch *batch, int64_t system,
                                  const fs_outline *outline, double electrons, fs_selection *selection) {
  for (;; selection->width++) {
    const fs_demand demand = fs_demand_of(batch, system, spectrum->system.length, electrons, selection);
    selection->window = fs_select(spectrum, outline, &demand);
    selection->shell = fs_unknown_shell();
    if (selection->window.status || !fs_is_count(electrons)) return;
    if (fs_find_shell(spectrum, &selection->window, electrons, &selection->shell)) return;
    if (selection->width == FS_FULL_WIDTH) return;
  }
}

/* Makes the balance of a given mu one that counts the excess over the shell. */
FS_INLINE void fs_pivot_at_shell(const fs_method *method, const fs_shell *shell, const fs_point *point,
                                 fs_balance *balance) {
  const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
  const fs_balance at_shell = fs_balance_at_crossing(method, point, &shell->crossing, &neutral, false);
  balance->above = at_shell.above;
  balance->surplus = fs_is_closed_at(shell, point->mu, 0) ? 0.0 : at_shell.surplus;
}

/* Searches and observes on one window, and stores the results in that row. Returns the status or
 * FS_TOO_NARROW, which is stored as not converged. *balance gets mu, or NaN. See fs_solve_balance for
 * `noise`. */
FS_STEP int fs_solve_on_window(fs_spectrum *spectrum, const fs_batch *batch, int64_t system, int64_t row,
                               const fs_selection *selection, const fs_point *point, double noise,
                               fs_balance *balance) {
  const fs_method *method = &batch->method;
  const fs_window *window = &selection->window;
  const fs_shell *shell = &selection->shell;
  int status = fs_classify(method, window, point);
  int condition = FERMISOLVE_CONDITION_ROOT;
  *balance = fs_balance_at_mu(fs_mu_without_search(point, status));
  if (status == FERMISOLVE_STATUS_OK && method->mu_given) {
    fs_pivot_at_shell(method, shell, point, balance);
  } else if (status == FERMISOLVE_STATUS_OK) {
    status = fs_search_monotone(spectrum, window, shell, point, noise, balance);
    if (status == FERMISOLVE_STATUS_OK && !fs_is_monotone(method->family) && point->kT > 0)
      status = fs_search_non_monotone(spectrum, window, shell, point, balance, &condition);
  }

  fs_results results = fs_blank_results(status);
  results.of[FS_RESULT_CONDITION] = fs_from_bits((uint64_t)condition);
  if (fs_is_solved(status) && !fs_observe(spectrum, window, shell, point, balance, &results))
    status = FS_TOO_NARROW;
  if (status == FS_TOO_NARROW) results = fs_blank_results(FERMISOLVE_STATUS_NOT_CONVERGED);
  fs_put_results(spectrum, batch, system, row, point, results);
  if (!fs_is_solved(status)) balance->anchor = FS_NAN;
  return status;
}

FS_STEP void fs_write_occupations(fs_spectrum *spectrum, const fs_point *point, const fs_balance *balance) {
  fs_occupy_pass pass;
  pass.family = fs_family_at(spectrum->method, point, balance);
  pass.centre = fs_centre_for(spectrum->method, pass.family, point, balance->anchor, balance->offset);
  pass.at_mu = fs_occupancy_at_mu(balance);
  fs_run_occupy(spectrum, &pass);
}

/* Solves point number `index` of the spectrum, which is that of the batch's `system`. The selection is kept
 * from the team's last point of the same system. */
FS_STEP void fs_solve_point(fs_spectrum *spectrum, const fs_batch *batch, int64_t system, uint32_t index,
                            fs_selection *selection) {
  const fs_point point = fs_batch_point(batch, system, index);
  const int64_t row = fs_row_of(batch, system, index);
  bool has_class = selection->kT_class == fs_kT_class(point.kT);
  int width = has_class ? selection->least_width : FS_USUAL_WIDTH;
  fs_balance balance;
  spectrum->passes = 0;
  for (;;) {
    if (!has_class || selection->width != width) {
      const fs_outline outline = fs_take_outline(spectrum);
      fs_results results = fs_blank_results(FERMISOLVE_STATUS_OK);
      balance = fs_balance_at_mu(fs_input_at(batch, FS_GUESS, system));
      if (!has_class && fs_is_all_in_reach(batch, &spectrum->system, &point, &outline) &&
          fs_solve_by_expansion(spectrum, &outline, &point, &balance, &results)) {
        fs_put_results(spectrum, batch, system, row, &point, results);
        *selection = fs_no_selection();
        break;
      }
      selection->kT_class = fs_kT_class(point.kT);
      selection->width = width;
      fs_select_with_shell(spectrum, batch, system, &outline, point.electrons, selection);
      if (!has_class) selection->least_width = selection->width;
      has_class = true;
    }
    const int status = fs_solve_on_window(spectrum, batch, system, row, selection, &point, 0, &balance);
    if (status != FS_TOO_NARROW || selection->width == FS_FULL_WIDTH) break;
    width = selection->width + 1;
  }
  if (spectrum->system.occupations) fs_write_occupations(spectrum, &point, &balance);
}

#endif

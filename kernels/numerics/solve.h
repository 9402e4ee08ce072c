/* One system at one point, from levels to results: select a window, and try the series on it. If that
 * declines, search and observe. Start again on a wider window if that one proves too narrow. */
#ifndef FS_SOLVE_H
#define FS_SOLVE_H

#include "numerics/passes/occupy.h"
#include "numerics/point.h"
#include "numerics/select.h"
#include "numerics/series.h"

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
  demand.kT = fs_class_range(batch, system, selection->kT_class).most;
  demand.reach = fs_reach_at_width(method, length, demand.kT, selection->width);
  demand.width = selection->width;
  demand.for_series = false;
  return demand;
}

/* The caller's guess, or NaN. A sweep has no use for one. */
FS_INLINE double fs_guess_of(const fs_batch *batch, int64_t system) {
  const bool counts = batch->points == 1 && !batch->method.mu_given;
  return counts ? fs_finite_or(fs_input_at(batch, FS_GUESS, system), FS_NAN) : FS_NAN;
}

/* Selects the window of the selection's class and width. Its shell is yet to be found. */
FS_STEP void fs_select_window(fs_spectrum *spectrum, const fs_batch *batch, int64_t system, double electrons,
                              bool for_series, fs_selection *selection) {
  const double guess = selection->width == FS_GUESSED_WIDTH ? fs_guess_of(batch, system) : FS_NAN;
  const fs_outline outline = fs_take_outline(spectrum, guess);
  fs_demand demand = fs_demand_of(batch, system, spectrum->system.length, electrons, selection);
  demand.for_series = for_series;
  selection->window = fs_select(spectrum, &outline, &demand);
  selection->shell = fs_unknown_shell();
}

/* Finds the shell, if the system has one. Returns false if that needs a wider window. */
FS_STEP bool fs_select_shell(fs_spectrum *spectrum, double electrons, fs_selection *selection) {
  if (selection->window.status || !fs_is_count(electrons)) return true;
  return fs_find_shell(spectrum, &selection->window, electrons, &selection->shell) ||
         selection->width == FS_FULL_WIDTH;
}

/* Makes the balance of a given mu one that counts the excess over the shell. */
FS_INLINE void fs_pivot_at_shell(const fs_method *method, const fs_window *window, const fs_shell *shell,
                                 const fs_point *point, fs_balance *balance) {
  const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
  const fs_balance at_shell =
      fs_balance_at_crossing(method, window, point, &shell->crossing, &neutral, false);
  balance->above = at_shell.above;
  balance->surplus = fs_is_closed_at(shell, point->mu, 0) ? 0.0 : at_shell.surplus;
}

/* Searches and observes on one window. Returns the status or FS_TOO_NARROW, which the results give as not
 * converged. *balance gets mu, or NaN. See fs_solve_balance for `noise`. */
FS_STEP int fs_solve_on_window(fs_spectrum *spectrum, const fs_selection *selection, const fs_point *point,
                               const fs_hint *hint, double noise, fs_balance *balance, fs_results *results) {
  const fs_method *method = spectrum->method;
  const fs_window smeared = fs_smeared_window(&selection->window);
  const fs_window *window = &selection->window;
  const fs_shell *shell = &selection->shell;
  int status = fs_classify(method, window, point);
  int condition = FERMISOLVE_CONDITION_ROOT;
  *balance = fs_balance_at_mu(fs_mu_without_search(point, status));
  if (status == FERMISOLVE_STATUS_OK && method->mu_given) {
    fs_pivot_at_shell(method, window, shell, point, balance);
  } else if (status == FERMISOLVE_STATUS_OK) {
    status = fs_search_monotone(spectrum, window, shell, point, hint, noise, balance);
    const bool must_walk = !fs_is_monotone(method->family) && point->kT > 0 && !hint->is_answer;
    if (status == FERMISOLVE_STATUS_OK && must_walk)
      status = fs_search_non_monotone(spectrum, &smeared, shell, point, balance, &condition);
  }

  *results = fs_blank_results(status);
  results->of[FS_RESULT_CONDITION] = fs_from_bits((uint64_t)condition);
  if (fs_is_solved(status) && !fs_observe(spectrum, &smeared, shell, point, balance, results))
    status = FS_TOO_NARROW;
  if (status == FS_TOO_NARROW) *results = fs_blank_results(FERMISOLVE_STATUS_NOT_CONVERGED);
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

/* Where the band edges are needed anyway, a monotone search on kept levels costs no more than the series. */
FS_INLINE bool fs_window_suits_series(const fs_method *method, const fs_window *window, const fs_point *point,
                                      bool needs_band_edges) {
  if (window->may_be_gap) return false;
  if (needs_band_edges && window->is_counted && fs_is_monotone(method->family)) return false;
  return !window->is_counted || fs_classify(method, window, point) == FERMISOLVE_STATUS_OK;
}

/* Finds a point's results, and its mu in *balance. `selection` serves as it is if it `is_ready`.
 *
 * Each step stands here once, and is reached again by going round the loop, because a GPU compiles a copy of
 * a step wherever it is called. */
FS_STEP void fs_find_results(fs_spectrum *spectrum, const fs_batch *batch, int64_t system,
                             const fs_point *point, fs_selection *selection, bool is_ready,
                             fs_balance *balance, fs_results *results) {
  const fs_method *method = &batch->method;
  const bool needs_band_edges = method->properties || batch->derives;
  bool tries_series = fs_suits_series(batch, &spectrum->system, point);
  fs_hint hint = {.anchor = fs_guess_of(batch, system), .offset = 0, .is_answer = false};
  for (;; is_ready = false) {
    if (!is_ready) {
      fs_select_window(spectrum, batch, system, point->electrons, tries_series, selection);
      if (tries_series && fs_window_suits_series(method, &selection->window, point, needs_band_edges)) {
        const fs_window smeared = fs_smeared_window(&selection->window);
        fs_series_answer answer;
        const int outcome = fs_solve_by_series(spectrum, &smeared, point, &answer);
        if (outcome == 0) {
          *balance = fs_balance_at_mu(answer.anchor);
          balance->offset = answer.offset;
          *results = fs_results_of_series(&answer, point->kT);
          if (!needs_band_edges) return;
          hint.anchor = answer.anchor;
          hint.offset = answer.offset;
          hint.is_answer = true;
        }
        tries_series = outcome == FS_TOO_NARROW && selection->width < FS_FULL_WIDTH;
        if (tries_series) selection->width++;
        if (tries_series || !selection->window.is_counted) continue;
      }
      if (!fs_select_shell(spectrum, point->electrons, selection)) {
        selection->width++;
        continue;
      }
      if (selection->width < selection->least_width) selection->least_width = selection->width;
    }

    const int status = fs_solve_on_window(spectrum, selection, point, &hint, 0, balance, results);
    if (status != FS_TOO_NARROW || selection->width == FS_FULL_WIDTH) return;
    selection->width++;
  }
}

/* Solves point number `index` of the spectrum, which is that of the batch's `system`. The selection is kept
 * from the team's last point of the same system. */
FS_STEP void fs_solve_point(fs_spectrum *spectrum, const fs_batch *batch, int64_t system, uint32_t index,
                            fs_selection *selection) {
  const fs_point point = fs_batch_point(batch, system, index);
  const bool has_class = selection->kT_class == fs_kT_class(point.kT);
  const bool is_ready = has_class && selection->width == selection->least_width;
  if (has_class) {
    selection->width = selection->least_width;
  } else {
    selection->kT_class = fs_kT_class(point.kT);
    selection->width = isnan(fs_guess_of(batch, system)) ? FS_USUAL_WIDTH : FS_GUESSED_WIDTH;
    selection->least_width = FS_FULL_WIDTH;
  }

  fs_balance balance;
  fs_results results;
  fs_reset_cost(spectrum);
  fs_find_results(spectrum, batch, system, &point, selection, is_ready, &balance, &results);

  /* The results are stored first, so that they need no registers while the occupations are written. */
  fs_spectrum with_every_pass = *spectrum;
  if (spectrum->system.occupations) fs_note_pass(&with_every_pass, FS_EVERY_LEVEL, false);
  fs_put_results(&with_every_pass, batch, system, fs_row_of(batch, system, index), &point, results);
  if (spectrum->system.occupations) fs_write_occupations(spectrum, &point, &balance);
}

#endif

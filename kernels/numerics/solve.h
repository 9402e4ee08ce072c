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
  fs_window smeared; /* its fs_smeared_window */
  fs_shell shell;
  int kT_class;
  int width;
  int least_width; /* the narrowest that holds the shell */
} fs_selection;

/* What the steps hand on to each other. All threads of a team would hold the same numbers, and a GPU has too
 * few registers for that. So a team has one copy, which one thread writes while the others wait. */
typedef struct {
  fs_point point;
  fs_selection selection;
} fs_notes;

/* How far a window of that width extends past its bracket. */
FS_INLINE double fs_reach_at_width(const fs_method *method, int64_t length, double kT, int width) {
  if (width == FS_FULL_WIDTH) return FS_INFINITY;
  const double factor = width == FS_TRIPLE_WIDTH ? 3 : 1;
  return fs_reach(method, length) * factor * (kT > 0 ? fs_max(kT, FS_LEAST_WIDTH) : 0.0);
}

/* If so, the series gives only mu, and the observe step all else. */
FS_INLINE bool fs_needs_band_edges(const fs_batch *batch) {
  return batch->method.properties || batch->derives;
}

/* What all of a system's points in this one's class ask of a window of that width. */
FS_INLINE fs_demand fs_demand_of(const fs_spectrum *spectrum, const fs_batch *batch, int64_t system,
                                 const fs_point *point, int width) {
  const fs_method *method = spectrum->method;
  const double electrons = point->electrons;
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
  demand.kT = fs_class_range(batch, system, fs_kT_class(point->kT)).most;
  demand.reach = fs_reach_at_width(method, spectrum->system.length, demand.kT, width);
  demand.excess = point->excess;
  demand.width = width;
  demand.for_series = false;
  demand.for_band_edges = fs_needs_band_edges(batch);
  return demand;
}

/* The caller's guess, or NaN. A sweep has no use for one. */
FS_INLINE double fs_guess_of(const fs_batch *batch, int64_t system) {
  const bool counts = batch->points == 1 && !batch->method.mu_given;
  return counts ? fs_finite_or(fs_input_at(batch, FS_GUESS, system), FS_NAN) : FS_NAN;
}

/* Selects the window of that width for the point's class. Its shell is yet to be found. */
FS_STEP void fs_select_window(fs_spectrum *spectrum, const fs_batch *batch, int64_t system,
                              const fs_point *point, int width, bool for_series, fs_selection *selection) {
  const double guess = width == FS_GUESSED_WIDTH ? fs_guess_of(batch, system) : FS_NAN;
  const fs_outline outline = fs_take_outline(spectrum, guess);
  fs_demand demand = fs_demand_of(spectrum, batch, system, point, width);
  demand.for_series = for_series;
  const fs_window window = fs_select(spectrum, &outline, &demand);

  fs_team_wait(&spectrum->team);
  if (fs_team_writes(&spectrum->team)) {
    if (selection->kT_class != fs_kT_class(point->kT)) selection->least_width = FS_FULL_WIDTH;
    selection->kT_class = fs_kT_class(point->kT);
    selection->width = width;
    selection->window = window;
    selection->smeared = fs_smeared_window(&window);
  }
  fs_team_wait(&spectrum->team);
}

/* Finds the shell of a new window, if the system has one. Returns false if that needs a wider window. */
FS_STEP bool fs_select_shell(fs_spectrum *spectrum, double electrons, fs_selection *selection) {
  const bool has_shell = !selection->window.status && fs_is_count(electrons);
  fs_shell shell = fs_unknown_shell();
  const bool is_held = !has_shell || fs_find_shell(spectrum, &selection->window, electrons, &shell);
  if (!is_held && selection->width < FS_FULL_WIDTH) return false;

  if (fs_team_writes(&spectrum->team)) {
    selection->shell = shell;
    if (selection->width < selection->least_width) selection->least_width = selection->width;
  }
  fs_team_wait(&spectrum->team);
  return true;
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
  const fs_window *window = &selection->window;
  const fs_window *smeared = &selection->smeared;
  const fs_shell *shell = &selection->shell;
  int status = fs_classify(method, window, point);
  int condition = FERMISOLVE_CONDITION_ROOT;
  *balance = fs_balance_at_mu(fs_mu_without_search(point, status));
  if (status == FERMISOLVE_STATUS_OK && method->mu_given) {
    fs_pivot_at_shell(method, window, shell, point, balance);
  } else if (status == FERMISOLVE_STATUS_OK) {
    status = fs_search_monotone(spectrum, window, smeared, shell, point, hint, noise, balance);
    const bool must_walk = !fs_is_monotone(method->family) && point->kT > 0 && !hint->is_answer;
    if (status == FERMISOLVE_STATUS_OK && must_walk)
      status = fs_search_non_monotone(spectrum, smeared, shell, point, balance, &condition);
  }

  *results = fs_blank_results(status);
  results->of[FS_RESULT_CONDITION] = fs_from_bits((uint64_t)condition);
  if (fs_is_solved(status) && !fs_observe(spectrum, smeared, shell, point, balance, results))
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

FS_INLINE fs_hint fs_hint_of_answer(const fs_series_answer *answer) {
  const fs_hint hint = {.anchor = answer->anchor, .offset = answer->offset, .is_answer = true};
  return hint;
}

/* Where the band edges are needed anyway, Fermi-Dirac's search on kept levels costs no more than the series.
 */
FS_INLINE bool fs_window_suits_series(const fs_method *method, const fs_window *window, const fs_point *point,
                                      bool needs_band_edges) {
  if (window->may_be_gap) return false;
  const bool smears_kept_levels = window->is_counted && !window->smears_all;
  if (needs_band_edges && smears_kept_levels && method->family == FS_FERMI) return false;
  return !window->is_counted || fs_classify(method, window, point) == FERMISOLVE_STATUS_OK;
}

/* The width to try first: what served the team's last point of this class, or else the narrowest. */
FS_INLINE int fs_first_width(const fs_batch *batch, int64_t system, const fs_notes *notes) {
  if (notes->selection.kT_class == fs_kT_class(notes->point.kT)) return notes->selection.least_width;
  return isnan(fs_guess_of(batch, system)) ? FS_USUAL_WIDTH : FS_GUESSED_WIDTH;
}

/* Finds the results at the notes' point, and its mu in *balance.
 *
 * Each step stands here once, and is reached again by going round the loop, because a GPU compiles a copy of
 * a step wherever it is called. */
FS_STEP void fs_find_results(fs_spectrum *spectrum, const fs_batch *batch, int64_t system, fs_notes *notes,
                             fs_balance *balance, fs_results *results) {
  const fs_method *method = spectrum->method;
  const fs_point *point = &notes->point;
  fs_selection *selection = &notes->selection;
  const bool needs_band_edges = fs_needs_band_edges(batch);
  bool tries_series = fs_suits_series(batch, &spectrum->system, point);
  fs_hint hint = {.anchor = fs_guess_of(batch, system), .offset = 0, .is_answer = false};
  int width = fs_first_width(batch, system, notes);
  bool is_selected = selection->kT_class == fs_kT_class(point->kT) && selection->width == width;
  for (;; is_selected = false) {
    if (!is_selected) {
      fs_select_window(spectrum, batch, system, point, width, tries_series, selection);
      if (tries_series && fs_window_suits_series(method, &selection->window, point, needs_band_edges)) {
        fs_series_answer answer;
        const int outcome = fs_solve_by_series(spectrum, &selection->smeared, point, 0, &answer);
        if (outcome == 0) {
          *balance = fs_balance_at_mu(answer.anchor);
          balance->offset = answer.offset;
          *results = fs_results_of_series(&answer, point->kT);
          if (!needs_band_edges) return;
          hint = fs_hint_of_answer(&answer);
        }
        tries_series = outcome == FS_TOO_NARROW && width < FS_FULL_WIDTH;
        if (tries_series) width++;
        if (tries_series || !selection->window.is_counted) continue;
      }
      if (!fs_select_shell(spectrum, point->electrons, selection)) {
        width++;
        continue;
      }
    }

    const int status = fs_solve_on_window(spectrum, selection, point, &hint, 0, balance, results);
    if (status != FS_TOO_NARROW || width == FS_FULL_WIDTH) return;
    width++;
  }
}

/* Solves point number `index` of the spectrum, which is that of the batch's `system`. With `follows_on`, the
 * notes are those of the team's last point of the same system, and their selection may serve again. */
FS_STEP void fs_solve_point(fs_spectrum *spectrum, const fs_batch *batch, int64_t system, uint32_t index,
                            bool follows_on, fs_notes *notes) {
  const fs_point point = fs_batch_point(batch, system, index);
  fs_team_wait(&spectrum->team);
  if (fs_team_writes(&spectrum->team)) {
    notes->point = point;
    if (!follows_on) notes->selection.kT_class = FS_NO_KT_CLASS;
  }
  fs_team_wait(&spectrum->team);

  fs_balance balance;
  fs_results results;
  fs_reset_cost(spectrum);
  fs_find_results(spectrum, batch, system, notes, &balance, &results);

  /* The results are stored first, so that they need no registers while the occupations are written. */
  fs_spectrum with_every_pass = *spectrum;
  if (spectrum->system.occupations) fs_note_pass(&with_every_pass, FS_EVERY_LEVEL, false);
  fs_put_results(&with_every_pass, batch, system, fs_row_of(batch, system, index), &notes->point, results);
  if (spectrum->system.occupations) fs_write_occupations(spectrum, &notes->point, &balance);
}

#endif

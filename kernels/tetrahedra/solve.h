/* One system on a mesh at one point. Selecting keeps the bands, and on a CPU the tetrahedra, that reach near
 * mu. At kT = 0 the search is on their piecewise cubic count. At kT > 0 they become weighted levels, which
 * take the search and the observing of any other spectrum. Include it after passes.h and these:
 *   fs_team_count(team, request, sums)    the count at request->pivot; from FS_KEPT_LEVELS on, it may keep or
 *                                         reuse what lies in [low, high], and move those
 *   fs_team_forget(team)                  drops what it kept
 *   fs_team_shortens(team)                whether it can replace the nodes of part.rule by fewer
 *   fs_team_shorten(team, method, neutral, wanted)   does so if that is wanted and fits, and says whether
 *   FS_RUN_PASS                           for FS_PASS_TAILS and FS_PASS_OBSERVE on those nodes */
#ifndef FS_TETRAHEDRA_SOLVE_H
#define FS_TETRAHEDRA_SOLVE_H

#include "numerics/point.h"

/* The kT = 0 filling up to mu. Its count is base + extra, in multiplicities. */
typedef struct {
  double mu, base, extra;
  double below, above; /* the band edges, which are mu unless it lies in a gap */
  double sums[FS_MESH_SUMS];
} fs_filling;

/* Adds the rows that no pass has to walk. With a fit, only a bound on their edges is known: it lies further
 * from the energy than the edge does. */
FS_INLINE void fs_count_other_rows(const fs_mesh_part *part, const fs_request *request, double *sums) {
  const fs_interval energies = {request->low, request->high};
  const bool fitted = part->mesh->points > 4;
  for (int spin = 0; spin < part->mesh->spins; spin++) {
    const fs_range walked = fs_rows_reaching(part, spin, energies);
    for (int row = spin * part->bands; row < (spin + 1) * part->bands; row++) {
      const fs_band band = part->ranges[row];
      if (row >= walked.first && row < walked.first + walked.count) continue;
      if (band.least > energies.most) fs_lower(&sums[FS_MESH_ABOVE], fitted ? band.most : band.least);
      if (band.least > energies.most) continue;
      fs_lower(&sums[FS_MESH_BELOW], fitted ? -band.least : -band.most);
      sums[FS_MESH_FULL] += part->mesh->total;
      sums[FS_MESH_ENERGY] += band.sum;
    }
  }
}

/* `doubt` is how far away the next counts will probably be. */
FS_ANY_TEAM
FS_STEP void fs_count_at(fs_team *team, double energy, double doubt, double *sums) {
  fs_request request = fs_request_on(FS_KEPT_LEVELS);
  request.pivot = energy;
  request.low = energy - doubt;
  request.high = energy + doubt;
  for (int round = 0; round < 2; round++) {
    fs_team_count(team, &request, sums);
    fs_count_other_rows(&team->part, &request, sums);
    if (team->part.mesh->points == 4 || sums[FS_MESH_CUT] > 0) return;
    request.source = FS_EVERY_LEVEL;
    request.low = fs_min(energy, -sums[FS_MESH_BELOW]); /* in a gap, the fitted edges are needed */
    request.high = fs_max(energy, sums[FS_MESH_ABOVE]);
  }
}

FS_INLINE double fs_filling_error(const fs_filling *at) {
  return (((at->sums[FS_MESH_FULL] + at->sums[FS_MESH_WHOLE]) - at->base) - at->extra) +
         at->sums[FS_MESH_PART];
}

/* Where the levels of some thousands of k-points hold the count, which on a fine mesh is close to mu. */
FS_ANY_TEAM
FS_STEP double fs_first_guess(fs_team *team, double count) {
  const fs_mesh_part *part = &team->part;
  const int rows = part->mesh->spins * part->bands, step = part->mesh->kpoints / 4096 | 1;
  fs_interval bracket = {FS_INFINITY, -FS_INFINITY};
  for (int row = 0; row < rows; row++) {
    bracket.least = fs_min(bracket.least, part->ranges[row].least);
    bracket.most = fs_max(bracket.most, part->ranges[row].most);
  }
  for (int round = 0;; round++) {
    double middle = 0.5 * bracket.least + 0.5 * bracket.most, sums[2] = {0, 0};
    for (int k = part->first * step; k < part->mesh->kpoints; k += part->stride * step) {
      int below = 0;
      for (int row = 0; row < rows; row++)
        below += fs_level_at(&part->system, fs_level_index(part, row, k)) < middle;
      sums[0] += part->mesh->sizes[k] * below, sums[1] += part->mesh->sizes[k];
    }
    fs_team_join(team, sums, 2, 0);
    const double error = sums[0] / sums[1] - count / part->mesh->total;
    if (round == 12 || fabs(error) < 1e-6) return middle;
    *(error < 0 ? &bracket.least : &bracket.most) = middle;
  }
}

/* The next energy to try inside the bracket. Newton's step is used where it gains. The count has a triple
 * root at a band edge and jumps at flat tetrahedra, so those places are tried outright. */
FS_INLINE double fs_next_energy(const fs_filling *at, double error, double slack,
                                const fs_root_search *search, int passes) {
  const double *sums = at->sums, newton = at->mu - error / sums[FS_MESH_DENSITY];
  const bool up = error < 0;
  double edge = up ? -sums[FS_MESH_TOP] : sums[FS_MESH_BOTTOM],
         flat = up ? sums[FS_MESH_FLAT_ABOVE] : -sums[FS_MESH_FLAT_BELOW];
  bool closes = fabs(((sums[FS_MESH_FULL] + (up ? sums[FS_MESH_CUT] : 0.0)) - at->base) - at->extra) <= slack;
  if (sums[FS_MESH_CUT] == 0) edge = up ? sums[FS_MESH_ABOVE] : -sums[FS_MESH_BELOW];
  if ((closes || (sums[FS_MESH_CUT] == 0 && passes % 2 == 0)) && fs_is_bracketed(search, edge)) return edge;
  return fs_safeguarded_step(search, newton, passes % 2 ? flat : FS_NAN);
}

/* Fills at->base + at->extra, starting from at->mu. A gap whose count is within `slack` of that is closed. */
FS_ANY_TEAM
FS_STEP bool fs_fill_mesh(fs_team *team, double slack, fs_filling *at) {
  const fs_mesh_part *part = &team->part;
  const double *sums = at->sums;
  fs_interval bracket = {FS_INFINITY, -FS_INFINITY};
  for (int row = 0; row < part->mesh->spins * part->bands; row++) {
    bracket.least = fs_min(bracket.least, -fs_just_above(-fs_row_bounds(part, row).least));
    bracket.most = fs_max(bracket.most, fs_just_above(fs_row_bounds(part, row).most));
  }
  fs_root_search search = fs_search_between(bracket.least, bracket.most);
  double step = FS_INFINITY, scale = 1e-3 * (bracket.most - bracket.least);
  for (int passes = 0; passes < 400; passes++) {
    fs_count_at(team, at->mu, !passes ? 2 * scale : step < 100 * scale ? step : 0, at->sums);
    double error = fs_filling_error(at), jump = sums[FS_MESH_JUMP];
    at->below = at->above = at->mu;
    if (sums[FS_MESH_CUT] == 0 && (fabs(error) <= slack || fabs(error + jump) <= slack)) {
      bool with_jump = fabs(error) > slack;
      at->below = jump > 0 && with_jump ? at->mu : -sums[FS_MESH_BELOW];
      at->above = jump > 0 && !with_jump ? at->mu : sums[FS_MESH_ABOVE];
      at->base = sums[FS_MESH_FULL] + (with_jump ? jump : 0.0);
      at->extra = 0;
      if (at->below < at->above) at->mu = 0.5 * at->below + 0.5 * at->above;
      if (jump > 0) fs_count_at(team, at->mu, 0, at->sums);
      return true;
    }
    if (error <= 0 && error + jump >= 0) return true;
    fs_narrow_search(&search, at->mu, error < 0);
    error += error < 0 ? jump : 0.0;
    double precision = 2 * DBL_EPSILON * fabs(at->mu) + 1e-14 * scale;
    if (fabs(error) <= precision * sums[FS_MESH_DENSITY] || fs_just_above(search.low) >= search.high)
      return true;
    double next = fs_next_energy(at, error, slack, &search, passes);
    step = fabs(next - at->mu);
    at->mu = next;
  }
  return false;
}

/* The neutral filling with `excess` more. Without any, or where that leaves the shell closed, it is the same.
 */
FS_ANY_TEAM
FS_STEP bool fs_dope_mesh(fs_team *team, const fs_filling *neutral, double excess, fs_filling *doped) {
  *doped = *neutral;
  doped->extra += excess / team->part.mesh->unit;
  if (excess == 0) return true;
  doped->mu = excess > 0 ? neutral->above : neutral->below;
  fs_team_forget(team);
  return fs_fill_mesh(team, 1e-13 * fabs(doped->extra), doped);
}

/* How flat tetrahedra at mu are filled. */
FS_INLINE fs_share fs_share_at_jump(const fs_filling *at) {
  double jump = at->sums[FS_MESH_JUMP], error = fs_filling_error(at);
  fs_share share = {jump > 0 ? fs_min(fs_max(-error / jump, 0), 1) : 0.5,
                    jump > 0 ? fs_min(fs_max((error + jump) / jump, 0), 1) : 0.5};
  return share;
}

FS_INLINE void fs_observe_cold(const fs_mesh *mesh, const fs_method *method, const fs_point *point,
                               const fs_filling *neutral, const fs_filling *at, fs_share share,
                               fs_results *results) {
  const double *sums = at->sums, flat = sums[FS_MESH_JUMP] * share.fill;
  double *of = results->of, excess = point->excess;
  of[FS_RESULT_MU] = at->mu;
  of[FS_RESULT_FREE_ENERGY] = of[FS_RESULT_ENERGY] =
      mesh->unit * (sums[FS_MESH_ENERGY] + sums[FS_MESH_BLOECHL] + (flat > 0 ? flat * at->mu : 0.0));
  of[FS_RESULT_ENTROPY] = 0;
  of[FS_RESULT_RESIDUAL] = method->mu_given ? 0 : mesh->unit * (fs_filling_error(at) + flat);
  if (method->mu_given) {
    of[FS_RESULT_ELECTRONS] =
        mesh->unit * ((sums[FS_MESH_FULL] + sums[FS_MESH_WHOLE] + flat) + sums[FS_MESH_PART]);
    of[FS_RESULT_EXCESS] = excess = mesh->unit * (fs_filling_error(at) + flat);
    of[FS_RESULT_GRAND_POTENTIAL] = of[FS_RESULT_ENERGY] - at->mu * of[FS_RESULT_ELECTRONS];
  }
  of[FS_RESULT_DN_DMU] = flat > 0 && share.vacancy > 0 ? FS_INFINITY : mesh->unit * sums[FS_MESH_DENSITY];
  of[FS_RESULT_HEAT_CAPACITY] = 0;
  of[FS_RESULT_VBM] = neutral->below;
  of[FS_RESULT_CBM] = neutral->above;
  of[FS_RESULT_N] = fs_max(0, excess);
  of[FS_RESULT_P] = fs_max(0, -excess);
}

/* The window reaches past the neutral band edges, and past the energies at which mu is expected. */
FS_INLINE fs_quadrature fs_quadrature_for(const fs_filling *neutral, fs_interval mu, fs_interval kT,
                                          int width) {
  const double reach = kT.most * (width == 0 ? 50 : width == 1 ? 150 : 1500);
  fs_interval edges = {fs_is_finite(neutral->below) ? neutral->below : neutral->above,
                       fs_is_finite(neutral->above) ? neutral->above : neutral->below};
  if (isnan(edges.least)) edges = mu;
  fs_quadrature rule = {{fs_min(edges.least, mu.least) - reach, fs_max(edges.most, mu.most) + reach},
                        {fs_min(edges.most, mu.most) + reach, fs_max(edges.least, mu.least) - reach},
                        3 * kT.least,
                        edges.most};
  return rule;
}

FS_ANY_TEAM
FS_STEP fs_window fs_window_of(fs_team *team, const fs_quadrature *rule, int width) {
  const fs_mesh *mesh = team->part.mesh;
  double sums[FS_MESH_SUMS];
  fs_team_forget(team);
  fs_count_at(team, rule->window.least, 0, sums);
  fs_window window = {FS_KEPT_LEVELS, FERMISOLVE_STATUS_OK,
                      width == FS_WIDTHS - 1 ? fs_everywhere() : rule->window};
  window.below_high = mesh->unit * ((sums[FS_MESH_FULL] + sums[FS_MESH_WHOLE]) + sums[FS_MESH_PART]);
  window.below_energy = mesh->unit * sums[FS_MESH_ENERGY];
  window.total_high = mesh->unit * mesh->total * mesh->spins * team->part.bands;
  return window;
}

/* The neutral filling as a shell, whose splits count from the neutral count itself. */
FS_INLINE fs_shell fs_shell_of(const fs_mesh *mesh, const fs_filling *neutral, const fs_point *point) {
  const bool gap = neutral->below < neutral->above;
  const double jump = mesh->unit * neutral->sums[FS_MESH_JUMP],
               taken = gap ? 0.0 : jump * fs_share_at_jump(neutral).fill;
  const fs_split lower = {neutral->below, neutral->above, point->electrons, -taken},
                 upper = {neutral->below, neutral->above, point->electrons, jump > 0 ? jump - taken : 1.0};
  fs_shell shell = {{lower, upper}, {-FS_INFINITY, FS_INFINITY}};
  return shell;
}

/* What a team keeps between the points of one system. */
typedef struct {
  bool surveyed, finite, filled;
  fs_filling neutral;
  int kT_class; /* of the window that many points share, if the team has one */
  fs_window window;
  fs_quadrature rule;
} fs_mesh_selection;

/* Searches and observes on the team's nodes. */
FS_ANY_TEAM
FS_STEP int fs_solve_on_nodes(fs_team *team, const fs_method *method, const fs_window *window,
                              const fs_filling *neutral, const fs_point *point, double start,
                              fs_balance *balance, fs_results *results) {
  const fs_shell shell = fs_shell_of(team->part.mesh, neutral, point);
  *balance = fs_balance_without_search(start);
  if (!isnan(point->electrons)) {
    balance->below = neutral->below;
    balance->above = neutral->above;
  }
  balance->surplus = isnan(point->electrons) ? FS_NAN : shell.crossing.lower.low - point->excess;
  if (!method->mu_given) FS_TRY(fs_solve_balance(team, method, window, point, 0, balance));
  return fs_observe(team, method, window, &shell, point, balance, results) ? FERMISOLVE_STATUS_OK
                                                                           : FS_TOO_NARROW;
}

/* Where mu may lie over all of a system's points, at kT = 0. */
FS_ANY_TEAM
FS_STEP fs_interval fs_swept_mu(fs_team *team, const fs_batch *batch, int64_t system,
                                const fs_filling *neutral, double room) {
  const fs_interval excess = fs_swept_range(batch, FS_EXCESS, system);
  const double electrons = fs_value_at(&batch->inputs[FS_ELECTRONS], system);
  fs_interval mu = fs_swept_range(batch, FS_MU, system);
  for (int end = 0; end < 2 && !batch->method.mu_given; end++) {
    fs_filling doped;
    fs_dope_mesh(team, neutral, fs_min(fs_max(end ? excess.most : excess.least, -electrons), room), &doped);
    *(end ? &mu.most : &mu.least) = fs_is_finite(doped.mu) ? doped.mu
                                    : doped.mu > 0         ? doped.below
                                                           : doped.above;
  }
  return mu;
}

FS_ANY_TEAM
FS_STEP int fs_solve_warm(fs_team *team, const fs_batch *batch, int64_t system, const fs_point *point,
                          double room, fs_mesh_selection *selection, fs_balance *balance,
                          fs_results *results) {
  const fs_method *method = &batch->method;
  const fs_filling *neutral = &selection->neutral;
  fs_filling doped = *neutral;
  int status = FS_TOO_NARROW;
  /* A team that shortens its nodes does so once for a class of kT. */
  for (int width = fs_team_shortens(team) ? -1 : 0; width < FS_WIDTHS && status == FS_TOO_NARROW; width++) {
    if (width == 0 && !method->mu_given && !fs_dope_mesh(team, neutral, point->excess, &doped))
      return FERMISOLVE_STATUS_NOT_CONVERGED;
    double start = method->mu_given                   ? point->mu
                   : width >= 0 || point->excess == 0 ? doped.mu
                   : point->excess > 0                ? neutral->above
                                                      : neutral->below;
    if (width >= 0 || selection->kT_class != fs_kT_class(point->kT)) {
      const fs_interval own_mu = {start, start}, own_kT = {point->kT, point->kT};
      selection->rule = width >= 0
                            ? fs_quadrature_for(neutral, own_mu, own_kT, width)
                            : fs_quadrature_for(neutral, fs_swept_mu(team, batch, system, neutral, room),
                                                fs_class_range(batch, system, fs_kT_class(point->kT)), 0);
      selection->kT_class = width < 0 ? fs_kT_class(point->kT) : INT32_MIN;
      selection->window = fs_window_of(team, &selection->rule, width);
      team->part.rule = selection->rule;
      if (!fs_team_shorten(team, method, neutral, width < 0) && width < 0)
        selection->window.status = FS_TOO_NARROW;
    }
    if (!selection->window.status)
      status = fs_solve_on_nodes(team, method, &selection->window, neutral, point, start, balance, results);
  }
  return status == FS_TOO_NARROW ? FERMISOLVE_STATUS_NOT_CONVERGED : status;
}

/* Quantum ESPRESSO's rule: each band and the next ones within share_within get their mean, unless that run
 * reaches the last band. */
FS_INLINE void fs_share_occupations(const fs_mesh_part *part, int64_t first) {
  double *f = part->system.occupations + first;
  for (int band = 0; band < part->bands; band++) {
    double sum = f[band], level = fs_level_at(&part->system, first + band);
    int end = band + 1;
    for (; end < part->bands &&
           fabs(fs_level_at(&part->system, first + end) - level) < part->mesh->share_within;
         end++)
      sum += f[end];
    for (int other = band; end < part->bands && other < end; other++) f[other] = sum / (end - band);
  }
}

/* `request` has mu as its anchor and offset, and a beta of 0 for kT = 0. */
FS_ANY_TEAM
FS_STEP void fs_occupy_mesh(fs_team *team, const fs_method *method, fs_request request, double kT) {
  fs_mesh_part *part = &team->part;
  const fs_quadrature kept = part->rule;
  const fs_interval energies = {request.anchor + request.offset - 42 * kT,
                                request.anchor + request.offset + 42 * kT};
  const fs_quadrature rule = {energies, {0, 0}, 3 * kT, -FS_INFINITY};
  request.low = energies.least, request.high = energies.most;
  part->rule = rule;
  for (int64_t i = part->first; i < part->system.length; i += part->stride) part->system.occupations[i] = 0;
  fs_team_join(team, (double *)NULL, 0, 0);
  if (fs_is_finite(request.anchor))
    fs_pass_over_mesh(team, FS_PASS_OCCUPY, method, &request, energies, (double *)NULL);
  fs_team_join(team, (double *)NULL, 0, 0);
  for (int spin = 0; spin < part->mesh->spins; spin++) {
    const fs_range walked = fs_rows_reaching(part, spin, energies);
    for (int k = part->first; k < part->mesh->kpoints; k += part->stride) {
      for (int row = spin * part->bands; row < (spin + 1) * part->bands; row++) {
        double *f = part->system.occupations + fs_level_index(part, row, k);
        *f = isnan(request.anchor) ? FS_NAN
             : row >= walked.first && row < walked.first + walked.count
                 ? (double)(int64_t)fs_bits(*f) / FS_FULL_LEVEL
                 : part->ranges[row].least < energies.least;
      }
      if (part->mesh->share_within > 0)
        fs_share_occupations(part, fs_level_index(part, spin * part->bands, k));
    }
  }
  part->rule = kept;
}

FS_INLINE double fs_largest_level(const fs_mesh_part *part) {
  double largest = 0;
  for (int row = 0; row < part->mesh->spins * part->bands; row++)
    largest = fs_max(largest, fs_max(-part->ranges[row].least, part->ranges[row].most));
  return largest;
}

/* The selection starts zeroed for each system. */
FS_ANY_TEAM
FS_STEP void fs_solve_mesh_point(fs_team *team, const fs_batch *batch, int64_t system, uint32_t index,
                                 fs_mesh_selection *selection) {
  const fs_method *method = &batch->method;
  const fs_mesh *mesh = team->part.mesh;
  const fs_point point = fs_batch_point(batch, system, index);
  fs_filling *neutral = &selection->neutral;
  team->passes = 0;
  if (!selection->surveyed) selection->finite = fs_survey_bands(team), selection->kT_class = INT32_MIN;
  selection->surveyed = true;
  fs_window all = {FS_EVERY_LEVEL, selection->finite ? FERMISOLVE_STATUS_OK : FERMISOLVE_STATUS_BAD_LEVEL};
  const double states = mesh->total * mesh->spins * team->part.bands;
  all.total_high = mesh->unit * states;
  int status = fs_classify(method, &all, &point);
  if (fs_is_solved(status) && !selection->filled) {
    neutral->mu = neutral->below = neutral->above = FS_NAN;
    neutral->base = fs_min(states, point.electrons / mesh->unit); /* NaN stays */
    neutral->extra = 0;
    fs_team_forget(team);
    if (!isnan(point.electrons)) neutral->mu = fs_first_guess(team, neutral->base);
    selection->filled =
        isnan(point.electrons) ||
        fs_fill_mesh(team, fs_max(method->tolerance, 2 * DBL_EPSILON) * neutral->base, neutral);
    if (!selection->filled) status = FERMISOLVE_STATUS_NOT_CONVERGED;
  }
  fs_results results = fs_blank_results(status);
  fs_request occupy = fs_request_on(FS_EVERY_LEVEL);
  const bool warm = status == FERMISOLVE_STATUS_OK && fs_is_warm(point.kT, fs_largest_level(&team->part));
  if (warm) {
    fs_balance balance = fs_balance_without_search(FS_NAN);
    status = fs_solve_warm(team, batch, system, &point, all.total_high - point.electrons, selection, &balance,
                           &results);
    occupy.anchor = balance.anchor, occupy.offset = balance.offset, occupy.beta = point.beta;
  } else if (fs_is_solved(status)) {
    fs_filling at = *neutral;
    const bool searched = status == FERMISOLVE_STATUS_OK && !method->mu_given;
    if (searched && !fs_dope_mesh(team, neutral, point.excess, &at)) status = FERMISOLVE_STATUS_NOT_CONVERGED;
    if (!searched) {
      at.mu = method->mu_given ? point.mu : status == FERMISOLVE_STATUS_EMPTY ? -FS_INFINITY : FS_INFINITY;
      at.base = method->mu_given ? neutral->base : status == FERMISOLVE_STATUS_EMPTY ? 0 : states;
      fs_team_forget(team);
      fs_count_at(team, at.mu, 0, at.sums);
    }
    const fs_share half = {0.5, 0.5};
    occupy.anchor = at.mu, occupy.step = searched ? fs_share_at_jump(&at) : half;
    fs_observe_cold(mesh, method, &point, neutral, &at, occupy.step, &results);
  }
  if (!fs_is_solved(status)) results = fs_blank_results(status), occupy.anchor = FS_NAN;
  if (fs_is_solved(status) && mesh->points == FS_STENCIL)
    results.of[FS_RESULT_EDGE_SHIFT] =
        fs_edge_shift_of_fit(team->part.ranges, mesh->spins, team->part.bands, neutral->base / mesh->total,
                             neutral->below, neutral->above);
  else
    results.of[FS_RESULT_EDGE_SHIFT] = 0;
  fs_put_results(team, batch, system, system * batch->points + index - batch->first_item, &point, results);
  if (team->part.system.occupations) fs_occupy_mesh(team, method, occupy, warm ? point.kT : 0);
}

#endif

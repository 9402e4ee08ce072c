/* Joins a GPU team to the solver. A team is compiled for one family, and has a `system`, the lengths it
 * takes, `pass`, `fill`, `terms_per_lane`, and one thread that `writes` the result. */
#pragma once

#include "cuda/launch.h"
#include "cuda/stride.cuh"

template <class Team> FS_INLINE double fs_terms_per_lane(const Team *team) {
  return team->terms_per_lane();
}

#define FS_RUN_PASS(team, kind, family, request, sums) (team)->template pass<kind>(family, *(request), sums)
#define FS_WRITE_OCCUPATIONS(team, family, request) (team)->fill(*(request))
#include "numerics/solve.h"

/* Takes its arguments by value, so that the fast search's own copies stay in registers. */
template <class Team>
FS_OUTLINE void fs_finish_slowly(Team team, const fs_method *method, bool solved, fs_position mu,
                                 double energy, double entropy, double residual, fermisolve_result *out) {
  fermisolve_result result = fs_blank_result(FERMISOLVE_STATUS_OK);
  if (solved)
    result.mu = mu.anchor + mu.offset, result.energy = energy, result.entropy = entropy,
    result.residual = residual;
  fs_complete(&team, method, solved, mu, &result);
  fs_set_free_energy(&result, team.system.kT);
  if (team.writes()) *out = result;
}

/* Solves item i of the batch if its length is one that this team takes. */
template <class Team> FS_INLINE void fs_solve_item(Team team, const fs_batch &batch, int64_t i) {
  team.system = fs_batch_system(&batch, batch.first_item + i);
  int64_t length = max(int64_t(0), min(team.system.length, batch.length));
  if (length < Team::shortest || length > Team::longest) return;
  fermisolve_result result =
      fs_blank_result(length == team.system.length ? FERMISOLVE_STATUS_OK : FERMISOLVE_STATUS_BAD_LEVEL);
  if (result.status == FERMISOLVE_STATUS_OK) {
    const fs_stand_in none = {};
    fs_position mu;
    bool solved = fs_fast_search(&team, &batch.method, Team::family, &none, &mu, &result);
    if (!solved || batch.method.properties || batch.occupations)
      return fs_finish_slowly(team, &batch.method, solved, mu, result.energy, result.entropy, result.residual,
                              batch.results + i);
    fs_set_free_energy(&result, team.system.kT);
  }
  if (team.writes()) batch.results[i] = result;
}

/* The instance of a function template for a family. */
#define FS_FOR_FAMILY(function, family)                                                                      \
  ((family) == FS_FERMI       ? function<FS_FERMI>                                                           \
   : (family) == FS_GAUSS     ? function<FS_GAUSS>                                                           \
   : (family) == FS_FEW_TERMS ? function<FS_FEW_TERMS>                                                       \
                              : function<FS_MANY_TERMS>)

/* Joins a GPU team to the solver. A team has a `system`, a `pass`, and the `rank` and `size` of its threads. */
#pragma once

#include "cuda/launch.h"
#include "cuda/stride.cuh"

template <fs_pass pass, fs_family family, class Team>
FS_OUTLINE void fs_careful_pass(const Team *team, const fs_request *request, double *sums) {
  const Team own = *team;
  own.template pass<pass, family>(fs_request(*request), sums);
}

/* The fast passes are inlined, and their family folds to a constant. The others are calls, which keeps the
 * careful search's many call sites small. */
template <fs_pass pass, class Team>
FS_INLINE void fs_run_pass(const Team *team, fs_family family, const fs_request *request, double *sums) {
  auto run = [&](auto constant) {
    if constexpr (pass <= FS_PASS_FINE) team->template pass<pass, decltype(constant)::value>(*request, sums);
    else fs_careful_pass<pass, decltype(constant)::value>(team, request, sums);
  };
  if constexpr (pass == FS_PASS_SPREAD || pass == FS_PASS_SURVEY || pass == FS_PASS_COUNT) run(std::integral_constant<fs_family, FS_FERMI>());
  else if (family == FS_FERMI) run(std::integral_constant<fs_family, FS_FERMI>());
  else if (family == FS_GAUSS || pass == FS_PASS_COARSE) run(std::integral_constant<fs_family, FS_GAUSS>());
  else if (family == FS_FEW_TERMS) run(std::integral_constant<fs_family, FS_FEW_TERMS>());
  else run(std::integral_constant<fs_family, FS_MANY_TERMS>());
}

template <class Team> FS_INLINE void fs_write_occupations(const Team *team, fs_family family, const fs_request *request) {
  const fs_system system = team->system;
  for (int64_t i = team->rank(); i < system.length; i += team->size()) {
    double e = fs_level_at(&system, i);
    system.occupations[i] = family == FS_FERMI ? fs_occupation(FS_FERMI, request, e) : family == FS_GAUSS ? fs_occupation(FS_GAUSS, request, e) : fs_occupation(FS_MANY_TERMS, request, e);
  }
}

template <class Team> FS_INLINE double fs_terms_per_lane(const Team *team) { return team->terms_per_lane(); }

#define FS_RUN_PASS(team, pass, family, request, sums) fs_run_pass<pass>(team, family, request, sums)
#define FS_WRITE_OCCUPATIONS fs_write_occupations
#include "numerics/solve.h"

/* Takes its arguments by value, so that the fast search's own copies stay in registers. */
template <class Team>
FS_OUTLINE void fs_finish_slowly(Team team, const fs_method *method, bool solved, fs_position mu, fermisolve_result result, fermisolve_result *out) {
  fs_complete(&team, method, solved, mu, &result);
  fs_set_free_energy(&result, team.system.kT);
  if (team.rank() == 0) *out = result;
}

/* Solves item i of the batch if its length is one that this team takes. */
template <fs_family family, class Team> FS_INLINE void fs_solve_item(Team team, const fs_batch &batch, int64_t i) {
  team.system = fs_batch_system(&batch, batch.first_item + i);
  int64_t length = max(int64_t(0), min(team.system.length, batch.length));
  if (length < Team::shortest || length > Team::longest) return;
  fermisolve_result result = fs_blank_result(length == team.system.length ? FERMISOLVE_STATUS_OK : FERMISOLVE_STATUS_BAD_LEVEL);
  if (result.status == FERMISOLVE_STATUS_OK) {
    const fs_stand_in none = {};
    fs_position mu;
    bool solved = fs_fast_search(&team, &batch.method, family, &none, &mu, &result);
    if (!solved || batch.method.properties || batch.occupations) return fs_finish_slowly(team, &batch.method, solved, mu, result, batch.results + i);
    fs_set_free_energy(&result, team.system.kT);
  }
  if (team.rank() == 0) batch.results[i] = result;
}

/* The instance of a kernel template for a family. */
#define FS_KERNEL_FOR(kernel, family) ((family) == FS_FERMI ? kernel<FS_FERMI> : (family) == FS_GAUSS ? kernel<FS_GAUSS> : (family) == FS_FEW_TERMS ? kernel<FS_FEW_TERMS> : kernel<FS_MANY_TERMS>)

/* Joins a GPU team to the solver. A team has a `system`, `passes`, `pass`, `bins`, `lanes`, and one thread
 * that `writes` the results. */
#pragma once

#include "cuda/launch.h"
#include "cuda/share.cuh"

template <class Team> FS_INLINE bool fs_team_samples(const Team *) {
  return Team::samples;
}
template <class Team> FS_INLINE int fs_team_bins(const Team *team) {
  return team->bins();
}
template <class Team> FS_INLINE double fs_terms_per_lane(const Team *team) {
  return int(team->system.length) / team->lanes();
}
template <class Team> FS_INLINE bool fs_team_writes(const Team *team) {
  return team->writes();
}

#define FS_RUN_PASS(team, method, kind, family, request, sums)                                               \
  ((team)->passes += (request)->source == FS_EVERY_LEVEL,                                                    \
   (team)->template pass<kind>(family, *(method), *(request), sums))
#include "numerics/solve.h"

/* Solves a run of one system's points, if the launch takes systems of that length. */
template <class Team>
FS_INLINE void fs_solve_run(Team &team, const fs_batch &batch, const fs_launch &launch, int64_t system,
                            int run) {
  team.system = fs_batch_system(&batch, system);
  const int64_t length = max(int64_t(0), min(team.system.length, batch.length));
  if (length < launch.shortest || length > launch.longest) return;
  const int64_t start = system * batch.points - batch.first_item;
  const fs_range points = fs_points_of_run(&batch, &launch, system, run);
  const int first = int(points.first), end = first + int(points.count);
  fs_selection selection = fs_no_selection();
  for (int point = first; point < end; point++) {
    if (length == team.system.length) {
      fs_solve_point(&team, &batch, system, point, &selection);
    } else if (team.writes()) {
      const fs_results refused = fs_blank_results(FERMISOLVE_STATUS_BAD_LEVEL);
      fs_store_results(&batch.outputs, start + point, &refused);
    }
  }
}

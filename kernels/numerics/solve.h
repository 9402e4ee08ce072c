/* One system from levels to results. Include it after defining the team (see pass.h). */
#ifndef FS_SOLVE_H
#define FS_SOLVE_H

#include "numerics/careful_search.h"

FS_ANY_TEAM
FS_OUTLINE void fs_fill_occupations(const fs_team *team, const fs_method *method, int status, fs_position mu,
                                    double fill) {
  const fs_system *system = &team->system;
  bool step = system->kT == 0 || status == FERMISOLVE_STATUS_EMPTY || status == FERMISOLVE_STATUS_FULL;
  fs_request request = fs_request_at(method, mu.anchor, step ? FS_INFINITY : 1 / fs_width(system), 0);
  request.offset = step ? 0.0 : mu.offset - method->shift * fs_width(system);
  request.fill = fill;
  if (status >= FERMISOLVE_STATUS_BAD_ELECTRONS) request.anchor = FS_NAN;
  FS_WRITE_OCCUPATIONS(team, method->family, &request);
}

/* The rest of a solve, after the fast search has answered or declined. */
FS_ANY_TEAM
FS_INLINE void fs_complete(const fs_team *team, const fs_method *method, bool solved, fs_position mu,
                           fermisolve_result *result) {
  double fill = 0;
  if (!solved || method->properties) fs_careful_search(team, method, solved, &mu, &fill, result);
  if (team->system.occupations) fs_fill_occupations(team, method, (int)result->status, mu, fill);
}

FS_INLINE void fs_set_free_energy(fermisolve_result *result, double kT) {
  result->free_energy = result->energy - kT * result->entropy;
}

#endif

/* Chooses among the roots of a count that is not monotone (Methfessel-Paxton and cold smearing), starting
 * from the Gaussian mu. docs/method.md states the rule. */
#ifndef FS_RIPPLE_SEARCH_H
#define FS_RIPPLE_SEARCH_H

#include "numerics/balance.h"

/* The count error and its derivatives at an offset, each to be multiplied by e^scale. */
typedef struct {
  double offset, surplus;
  bool closed;
  fs_side error;
} fs_probe;

FS_INLINE double fs_count_error(const fs_probe *probe) {
  return fabs(probe->error.value) * exp(probe->error.scale);
}

FS_INLINE bool fs_is_closed_at(const fs_shell *shell, double anchor, double offset) {
  return shell->closed && offset >= shell->from - anchor && offset <= shell->to - anchor;
}

FS_ANY_TEAM
FS_OUTLINE fs_probe fs_probe_at(const fs_team *team, const fs_method *method, const fs_shell *shell,
                                const fs_balance *balance, double offset) {
  fs_side sides[2];
  fs_probe probe;
  fs_weigh_sides(team, method, method->family, balance, offset, sides);
  probe.offset = offset;
  probe.closed = fs_is_closed_at(shell, balance->anchor, offset);
  probe.surplus = balance->split.surplus;
  if (probe.closed != balance->closed)
    probe.surplus += probe.closed ? -shell->middle.surplus : shell->middle.surplus;
  double scale = probe.surplus != 0 ? 0.0 : fs_max(sides[0].scale, sides[1].scale);
  fs_rescale_side(&sides[0], scale);
  fs_rescale_side(&sides[1], scale);
  probe.error.value = (sides[0].value - sides[1].value) + probe.surplus;
  probe.error.density = sides[0].density + sides[1].density;
  probe.error.curvature = sides[0].curvature + sides[1].curvature;
  probe.error.scale = scale;
  return probe;
}

/* Closes in on the zero of the error, or of its slope, between two probes at which that differs in sign. */
FS_ANY_TEAM
FS_OUTLINE fs_probe fs_close_in(const fs_team *team, const fs_method *method, const fs_shell *shell,
                                const fs_balance *balance, bool of_slope, fs_probe from, fs_probe probe) {
  double kT = fs_width(&team->system), near = from.offset, far = probe.offset, last_step = kT,
         earlier_step = kT;
  bool near_negative = (of_slope ? from.error.density : from.error.value) < 0;
  for (int passes = 0; passes < 200; passes++) {
    double value = of_slope ? probe.error.density : probe.error.value;
    if (value == 0) break;
    if ((value < 0) == near_negative)
      near = probe.offset;
    else
      far = probe.offset;
    double step = -kT * value / (of_slope ? probe.error.curvature : probe.error.density);
    bool small = fabs(step) <= 1e-10 * kT;
    double next = probe.offset + step;
    if (!small && !((next - near) * (1 / kT) * (next - far) < 0 && fabs(step) < 0.7 * earlier_step))
      next = 0.5 * (near + far);
    earlier_step = last_step;
    last_step = fabs(next - probe.offset);
    probe = fs_probe_at(team, method, shell, balance, next);
    if (small || fabs(far - near) <= 4 * DBL_EPSILON * fs_max(kT, fabs(next))) break;
  }
  return probe;
}

/* Goes downhill in the size of the error for at most 2 kT. Returns whether *probe became an answer. */
FS_ANY_TEAM
FS_OUTLINE bool fs_go_downhill(const fs_team *team, const fs_method *method, const fs_shell *shell,
                               const fs_balance *balance, fs_probe *probe, int *status) {
  const fs_probe start = *probe;
  bool missing = start.error.value < 0, falling = start.error.density < 0;
  double stride = (missing != falling ? 1.0 : -1.0) * fs_width(&team->system) / 32;
  fs_probe last = start;
  for (int k = 1; k <= 64; k++) {
    fs_probe next = fs_probe_at(team, method, shell, balance, start.offset + k * stride);
    bool turned = (next.error.value < 0) == missing && (next.error.density < 0) != falling;
    if (turned) next = fs_close_in(team, method, shell, balance, true, last, next);
    if ((next.error.value < 0) != missing) {
      *probe = fs_close_in(team, method, shell, balance, false, last, next);
      return true;
    }
    if (turned) {
      if (!next.closed || fs_count_error(&next) >= 0.01) return false;
      if (fs_count_error(&next) > 1e-12 * team->system.electrons) *status = FERMISOLVE_STATUS_INEXACT;
      *probe = next;
      return true;
    }
    last = next;
  }
  return false;
}

/* Moves the balance from the Gaussian mu to the answer, and returns the status. The steps end within about 30
 * kT: that far into a gap every smearing has the Gaussian's count, which has passed the target. */
FS_ANY_TEAM
FS_OUTLINE int fs_ripple_search(const fs_team *team, const fs_method *method, const fs_shell *shell,
                                fs_balance *balance) {
  const fs_system *system = &team->system;
  int status = FERMISOLVE_STATUS_OK;
  fs_probe probe = fs_probe_at(team, method, shell, balance, balance->offset);
  bool found = fs_count_error(&probe) < fs_max(1e-12 * system->electrons, 1e-300);
  if (!found && probe.closed && system->excess == 0)
    found = fs_go_downhill(team, method, shell, balance, &probe, &status);
  bool missing = probe.error.value < 0;
  for (int k = 1; !found; k++) {
    if (k > 4096) return FERMISOLVE_STATUS_NOT_CONVERGED;
    fs_probe next = fs_probe_at(team, method, shell, balance,
                                balance->offset + (missing ? k : -k) * fs_width(system) / 8);
    found = (next.error.value < 0) != missing || next.error.value == 0;
    probe = found ? fs_close_in(team, method, shell, balance, false, probe, next) : next;
  }
  balance->offset = probe.offset;
  balance->split.surplus = probe.surplus;
  return status;
}

#endif

/* The library's words: its version, its messages, and the names of its numbers. */
#include "common.h"
#include <stdio.h>

static _Thread_local char last_error[FS_MESSAGE_SIZE];

const char *fermisolve_version(void) {
  return FERMISOLVE_VERSION;
}

void fermisolve_set_error(const char *message) {
  if (message == last_error) return;
  snprintf(last_error, sizeof last_error, "%s", message ? message : "");
  fs_mend_utf8(last_error);
}

const char *fermisolve_last_error(void) {
  return last_error;
}

const char *fermisolve_status_name(int status) {
  switch (status) {
  case FERMISOLVE_STATUS_OK: return "ok";
  case FERMISOLVE_STATUS_EMPTY: return "empty";
  case FERMISOLVE_STATUS_FULL: return "full";
  case FERMISOLVE_STATUS_INEXACT: return "inexact";
  case FERMISOLVE_STATUS_CROWDED: return "crowded";
  case FERMISOLVE_STATUS_BAD_ELECTRONS: return "bad_electrons";
  case FERMISOLVE_STATUS_BAD_LEVEL: return "bad_level";
  case FERMISOLVE_STATUS_BAD_WEIGHT: return "bad_weight";
  case FERMISOLVE_STATUS_BAD_TEMPERATURE: return "bad_temperature";
  case FERMISOLVE_STATUS_NOT_CONVERGED: return "not_converged";
  case FERMISOLVE_STATUS_BAD_CONCENTRATION: return "bad_concentration";
  case FERMISOLVE_STATUS_NO_GAP: return "no_gap";
  default: return NULL;
  }
}

const char *fermisolve_backend_name(int backend) {
  static const char *const names[] = {"auto", "gpu", "cpu", "reference"};
  return backend >= 0 && backend < FS_COUNT_OF(names) ? names[backend] : NULL;
}

const char *fermisolve_unit_name(int unit) {
  static const char *const names[] = {"eV", "Ry", "Ha"};
  return unit >= 0 && unit < FS_COUNT_OF(names) ? names[unit] : NULL;
}

double fermisolve_unit_in_ev(int unit) {
  static const double sizes[] = {1, FS_HARTREE_EV / 2, FS_HARTREE_EV};
  return fermisolve_unit_name(unit) ? sizes[unit] : FS_NAN;
}

double fermisolve_boltzmann(int unit) {
  return FS_BOLTZMANN_EV / fermisolve_unit_in_ev(unit);
}

const char *fermisolve_warning_text(int warning) {
  switch (warning) {
  case FERMISOLVE_WARNING_MISSED_SHELL:
    return "the count misses a closed shell at a gap by under 1e-6 of itself, which dopes the system; if "
           "rounded "
           "weights are the cause, set solver.closed_shell_tolerance = 1e-6, and if it is meant, give it as "
           "input.excess";
  case FERMISOLVE_WARNING_HOST_WITHOUT_GAP:
    return "the host has no gap at its highest filled level, from which the formation energies count, or "
           "that "
           "level is in a tail; for a broadened density of states, set defects.vbm";
  case FERMISOLVE_WARNING_VBM_ELSEWHERE:
    return "defects.vbm lies above the host's gap or over 1 eV below it; give it on the levels' own scale, "
           "or "
           "leave it out";
  case FERMISOLVE_WARNING_BROADENED_GAP:
    return "the band edges are the ends of a broadening's tails, so the bands end up further apart than "
           "input.gap; "
           "set input.scissor to the wanted gap less that of the unbroadened levels";
  case FERMISOLVE_WARNING_FITTED_EDGE:
    return "the optimized method's fit moves a band edge by over 10 meV, and mu with it; set solver.smearing "
           "= "
           "tetrahedra-linear, or use a denser mesh";
  case FERMISOLVE_WARNING_COARSE_MESH:
    return "the k-point mesh is too coarse: so few k-points hold the carriers that mu may be over 10 meV "
           "off; "
           "set interpolate.mesh = auto, which fits the run and gives mesh_error";
  case FERMISOLVE_WARNING_MESH_ERROR:
    return "mesh_error is over 10 meV; unless interpolate.mesh is too coarse, the run's own mesh is, and "
           "fermisolve refine lists the k-points to add";
  case FERMISOLVE_WARNING_MESH_LIMIT:
    return "the automatic mesh reached its limit while mu still moved by over interpolate.tolerance, or a "
           "tensor by over 1%; the reported errors include that move";
  case FERMISOLVE_WARNING_TRANSPORT_ERROR:
    return "seebeck or sigma_tau may be over 20% off, as seebeck_error and sigma_error show; try a denser "
           "interpolate.mesh, and for a fitted run fermisolve refine";
  case FERMISOLVE_WARNING_OVER_SOLUBILITY:
    return "a total in defects.elements_cm3 needs a potential above its limit, so at equilibrium another "
           "phase would form; lower the total, or anneal hotter";
  default: return NULL;
  }
}

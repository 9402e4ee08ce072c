/* The last step of every solver, for one item: it adds the results that follow from others, decides on the
 * warnings, and stores all of them. */
#ifndef FS_PUBLISH_H
#define FS_PUBLISH_H

#include "numerics/batch.h"

/* What is worth a warning: in mu for a coarse mesh, and in a band edge. */
#define FS_TOLERABLE_SHIFT_EV 0.010

/* The occupation of a level that lies `distance` beyond mu. Any Hermite series counts as its Gaussian. */
FS_INLINE double fs_tail_beyond(const fs_method *method, double distance, double kT) {
  if (kT == 0) return 1;
  return method->family == FS_FERMI ? 1 / (1 + exp(distance / kT)) : 0.5 * erfc(distance / kT);
}

/* A rough size, in eV, of the error that a run's k-point mesh leaves in mu. It rests on K, the number of
 * k-points of the whole mesh that hold the carriers, and on the energy E over which those are spread.
 *
 * The factors are fitted to silicon, Mg2Si and aluminium on meshes from 8^3 to 72^3, so that the estimate
 * passes 10 meV about where the true error does. docs/import.md has the comparison. */
FS_INLINE double fs_mesh_error_estimate(const fs_method *method, double kpoint_weight, double kT,
                                        const double *of) {
  /* A band with a mass of 0.3 in a cell of 40 cubic angstroms rises by about this over one step of the mesh.
   * No spread of the carriers can be resolved below it. */
  const double step = 4 * cbrt(kpoint_weight * kpoint_weight);
  const double n = of[FS_RESULT_N];
  const double p = of[FS_RESULT_P];
  double spread = fs_max(kT * method->unit_in_ev, step);

  if ((of[FS_RESULT_CBM] - of[FS_RESULT_VBM]) * method->unit_in_ev < FS_LEAST_GAP_EV) {
    /* A metal has n = p = D kT ln 2, so the 4 kT around mu hold 2.9 (n + p). They come in stars of about 24
     * k-points, and their number scatters like its square root. */
    const double kpoints = fs_max(2.9 * (n + p) / kpoint_weight, 24);
    return method->mesh ? 3.5 * spread / cbrt(kpoints * kpoints) : 10 * spread / sqrt(kpoints);
  }

  /* K counts each k-point by its occupation over that of the band's edge. An edge has about 3 by itself. */
  const double outside_band =
      n >= p ? of[FS_RESULT_CBM] - of[FS_RESULT_MU] : of[FS_RESULT_MU] - of[FS_RESULT_VBM];
  const double at_edge = kpoint_weight * fs_tail_beyond(method, outside_band, kT);
  const double kpoints = at_edge > 1e-280 ? fs_max(fs_max(n, p) / at_edge, 3) : 3;
  spread = fs_max(spread, -outside_band * method->unit_in_ev);
  /* The tetrahedra's error falls as the square of the step. That of a smeared sum falls ever faster. */
  if (method->mesh) return 3.5 * spread / cbrt(kpoints * kpoints);
  return 6 * spread / kpoints * fs_min(1, 20 / kpoints);
}

/* A run that is solved with its own smearing and count reproduces its program, whatever its mesh. */
FS_INLINE bool fs_is_mesh_too_coarse(const fs_batch *batch, int64_t system, const fs_point *point,
                                     const double *of) {
  const fs_method *method = &batch->method;
  const double kpoint_weight = fs_input_at(batch, FS_KPOINT_WEIGHT, system);
  const bool thermal = method->kT_is_temperature && method->family == FS_FERMI;
  const bool doped = !method->mu_given && point->excess != fs_input_at(batch, FS_OWN_EXCESS, system);
  if (!(kpoint_weight > 0) || !(thermal || doped || batch->defects.rows)) return false;
  if (!fs_is_finite(of[FS_RESULT_MU] + of[FS_RESULT_N] + of[FS_RESULT_P])) return false;
  return fs_mesh_error_estimate(method, kpoint_weight, point->kT, of) > FS_TOLERABLE_SHIFT_EV;
}

FS_INLINE uint64_t fs_warning_if(bool condition, fermisolve_warning warning) {
  return condition ? (uint64_t)1 << warning : 0;
}

/* Of a host of defects. `in_tail` is whether its band edges are the ends of a broadening. */
FS_INLINE uint64_t fs_host_warnings(const fs_batch *batch, int64_t system, bool in_tail, const double *of) {
  const double in_ev = batch->method.unit_in_ev;
  const double gap = (of[FS_RESULT_CBM] - of[FS_RESULT_VBM]) * in_ev;
  if (!batch->defects.vbm_given)
    return fs_warning_if(gap < FS_LEAST_GAP_EV || in_tail, FERMISOLVE_WARNING_HOST_WITHOUT_GAP);
  const double height = (fs_input_at(batch, FS_VBM, system) - of[FS_RESULT_VBM]) * in_ev;
  const bool above_gap = height > gap + FS_LEAST_GAP_EV;
  const bool deep_in_band = height < -1 && gap > 0.5;
  return fs_warning_if(above_gap || deep_in_band, FERMISOLVE_WARNING_VBM_ELSEWHERE);
}

/* What only some batches need: see fs_batch.derives. As a call, it would put every system's results through a
 * GPU's memory. */
FS_STEP fs_results fs_with_derived_results(const fs_batch *batch, int64_t system, fs_point point,
                                           fs_results results) {
  const fs_method *method = &batch->method;
  double *of = results.of;
  if (fs_status_of(&results) == FERMISOLVE_STATUS_BAD_ELECTRONS && point.electrons == FS_COUNT_WITHOUT_GAP)
    return fs_blank_results(FERMISOLVE_STATUS_NO_GAP);
  if (!fs_is_solved(fs_status_of(&results))) return results;

  const bool metal = fs_input_at(batch, FS_METAL, system) != 0;
  of[FS_RESULT_GAP] = (of[FS_RESULT_CBM] - of[FS_RESULT_VBM]) * (metal ? 0.0 : 1.0);
  of[FS_RESULT_N_PER_VOLUME] = of[FS_RESULT_N] / fs_input_at(batch, FS_VOLUME, system);
  of[FS_RESULT_P_PER_VOLUME] = of[FS_RESULT_P] / fs_input_at(batch, FS_VOLUME, system);
  of[FS_RESULT_N_PER_AREA] = of[FS_RESULT_N] / fs_input_at(batch, FS_AREA, system);
  of[FS_RESULT_P_PER_AREA] = of[FS_RESULT_P] / fs_input_at(batch, FS_AREA, system);

  const double edge_shift = fs_max(of[FS_RESULT_EDGE_SHIFT], fs_input_at(batch, FS_EDGE_TAIL, system));
  const bool edge_moved = edge_shift * method->unit_in_ev > FS_TOLERABLE_SHIFT_EV;
  const bool in_tail = edge_moved && !method->mesh;
  uint64_t warnings = fs_bits(of[FS_RESULT_WARNINGS]);
  warnings |= fs_warning_if(edge_moved && method->mesh, FERMISOLVE_WARNING_FITTED_EDGE);
  warnings |= fs_warning_if(in_tail && batch->corrected == FERMISOLVE_CORRECT_TO_GAP,
                            FERMISOLVE_WARNING_BROADENED_GAP);
  warnings |= fs_warning_if(fs_is_mesh_too_coarse(batch, system, &point, of), FERMISOLVE_WARNING_COARSE_MESH);
  if (batch->defects.rows) warnings |= fs_host_warnings(batch, system, in_tail, of);
  of[FS_RESULT_WARNINGS] = fs_from_bits(warnings);
  return results;
}

/* Stores an item's results in that row of the outputs. Solvers give vbm, cbm, n and p wherever those cost
 * nothing, for the warnings' sake, but they are accurate only if properties were asked for. */
FS_INLINE void fs_publish(const fs_batch *batch, const fs_outputs *outputs, int64_t row, int64_t system,
                          const fs_point *point, fs_results results) {
  const bool missed_shell = results.of[FS_RESULT_MISSED_GAP] * batch->method.unit_in_ev > FS_LEAST_GAP_EV;
  results.of[FS_RESULT_WARNINGS] = fs_from_bits(fs_warning_if(missed_shell, FERMISOLVE_WARNING_MISSED_SHELL));
  if (batch->derives) results = fs_with_derived_results(batch, system, *point, results);
  if (!batch->method.properties && !batch->defects.rows) {
    FS_UNROLL
    for (int c = FS_RESULT_DN_DMU; c <= FS_RESULT_P; c++) results.of[c] = FS_NAN;
  }
  fs_store_results(outputs, row, &results);
}

#endif

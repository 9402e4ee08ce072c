/* From the three tensors to all that is read off them, in SI units. The reference shares this last step. */
#ifndef FS_TRANSPORT_RESULTS_H
#define FS_TRANSPORT_RESULTS_H

#include "numerics/batch.h"

/* CODATA 2018, in coulombs, joule seconds and kilograms. */
#define FS_ELEMENTARY_CHARGE 1.602176634e-19
#define FS_REDUCED_PLANCK (6.62607015e-34 / (2 * M_PI))
#define FS_ELECTRON_MASS 9.1093837015e-31

/* L0's pseudo-inverse leaves out the directions whose eigenvalue is under this fraction of the largest. */
#define FS_LEAST_CONDUCTION 1e-10

/* With x = (e - mu) / kT, let K_n be the sum over levels of weight times -df/dx times x^n u u^T, in the
 * problem's energy unit. The first and the last tensor are divided by `scale`, which may underflow. */
typedef struct {
  double conduction[3][3]; /* K0 */
  double drift[3][3];      /* K0^+ K1 */
  double heat[3][3];       /* K2 - K1 K0^+ K1 */
  double scale;            /* NaN if the item has no transport */
  int directions;          /* that conduct */
} fs_transport_sums;

FS_INLINE double fs_trace_of(const double tensor[3][3]) {
  return tensor[0][0] + tensor[1][1] + tensor[2][2];
}

FS_INLINE void fs_store_number(const fs_batch *batch, int column, int64_t row, double value) {
  if (batch->outputs.shaped[column].data) *fs_shaped_entry(&batch->outputs.shaped[column], row, 0) = value;
}

FS_INLINE void fs_store_tensor(const fs_batch *batch, int column, int64_t row, double factor,
                               const double tensor[3][3]) {
  for (int entry = 0; batch->outputs.shaped[column].data && entry < 9; entry++)
    *fs_shaped_entry(&batch->outputs.shaped[column], row, entry) =
        factor * tensor[entry / 3][entry % 3] + 0.0;
}

/* The electrons and holes of a cell, or NaN for a metal. */
FS_INLINE double fs_carriers_of(const fs_batch *batch, int64_t row, int64_t system) {
  double *const *columns = batch->outputs.columns;
  const double gap = (columns[FS_RESULT_CBM][row] - columns[FS_RESULT_VBM][row]) * batch->method.unit_in_ev;
  const bool is_metal = gap < FS_LEAST_GAP_EV || fs_input_at(batch, FS_METAL, system) != 0;
  return is_metal ? FS_NAN : columns[FS_RESULT_N][row] + columns[FS_RESULT_P][row];
}

FS_INLINE void fs_store_transport(const fs_batch *batch, int64_t row, int64_t system, double kT,
                                  const fs_transport_sums *sums) {
  const fs_transport *asked = &batch->transport;
  const double e = FS_ELEMENTARY_CHARGE;
  const double metres = 1e-10 * asked->length_in_angstroms;
  const double volume = fs_input_at(batch, FS_VOLUME, system) * metres * metres * metres;
  const double thickness = volume / (fs_input_at(batch, FS_AREA, system) * metres * metres);
  const double temperature = kT * batch->method.unit_in_ev / FS_BOLTZMANN_EV;

  /* A slope of one unit times an angstrom is this velocity. Boltzmann's constant over e is in V/K. */
  const double velocity = 1e-10 * batch->method.unit_in_ev * e / FS_REDUCED_PLANCK;
  const double to_sigma = sums->scale * (e * velocity * velocity / (kT * batch->method.unit_in_ev * volume));
  const double to_seebeck = isnan(sums->scale) ? FS_NAN : -FS_BOLTZMANN_EV;
  const double to_power = to_sigma * to_seebeck * to_seebeck;
  const double to_kappa = to_power * temperature;

  double power[3][3] = {{0}};
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      for (int pair = 0; pair < 9; pair++)
        power[i][j] +=
            sums->drift[pair / 3][i] * sums->conduction[pair / 3][pair % 3] * sums->drift[pair % 3][j];

  const double tau = asked->relaxation_time > 0 ? asked->relaxation_time : FS_NAN;
  const double of_lattice = asked->lattice_conductivity > 0 ? asked->lattice_conductivity : FS_NAN;
  const double mean_sigma = to_sigma * fs_trace_of(sums->conduction) / sums->directions;
  const double mean_kappa = to_kappa * fs_trace_of(sums->heat) / sums->directions;
  const double mean_power = to_power * fs_trace_of(power) / sums->directions;
  fs_store_tensor(batch, FS_SIGMA_TAU, row, to_sigma, sums->conduction);
  fs_store_tensor(batch, FS_SEEBECK, row, to_seebeck, sums->drift);
  fs_store_tensor(batch, FS_KAPPA_TAU, row, to_kappa, sums->heat);
  fs_store_tensor(batch, FS_POWER_FACTOR_TAU, row, to_power, power);
  fs_store_tensor(batch, FS_SIGMA, row, to_sigma * tau, sums->conduction);
  fs_store_tensor(batch, FS_SHEET_SIGMA_TAU, row, to_sigma * thickness, sums->conduction);
  fs_store_tensor(batch, FS_SHEET_KAPPA_TAU, row, to_kappa * thickness, sums->heat);
  fs_store_number(batch, FS_LORENZ, row,
                  to_seebeck * to_seebeck * fs_trace_of(sums->heat) / fs_trace_of(sums->conduction));
  fs_store_number(batch, FS_CONDUCTIVITY_MASS, row,
                  fs_carriers_of(batch, row, system) / mean_sigma * (e * e / (volume * FS_ELECTRON_MASS)));
  fs_store_number(batch, FS_ZT, row, mean_power * tau * temperature / (mean_kappa * tau + of_lattice));
  fs_store_number(batch, FS_DIRECTIONS, row, sums->directions);
  fs_store_number(batch, FS_TEMPERATURE, row, temperature);
  fs_store_number(batch, FS_NET_ELECTRONS, row,
                  batch->outputs.columns[FS_RESULT_N][row] - batch->outputs.columns[FS_RESULT_P][row]);
}

#endif

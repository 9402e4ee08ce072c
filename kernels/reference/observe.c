/* The reference's observables, straight from their definitions. */
#include "reference/count.h"

/* `f` has the smearing's values at the level, with the density in units of kT. */
static fs_real function_at(int function, fs_values f, fs_real energy, fs_real above_mu, fs_real kT) {
  const fs_real response = f.density == 0 ? 0 : f.density / kT;
  if (response == 0) above_mu = 0; /* mu may be infinite */
  switch (function) {
  case FERMISOLVE_POINTWISE_OCCUPATION: return f.filled;
  case FERMISOLVE_POINTWISE_VACANCY: return f.vacant;
  case FERMISOLVE_POINTWISE_ENERGY: return f.filled * energy;
  case FERMISOLVE_POINTWISE_RESPONSE: return response;
  case FERMISOLVE_POINTWISE_FIRST_MOMENT: return response * above_mu;
  case FERMISOLVE_POINTWISE_SECOND_MOMENT: return response * above_mu * above_mu;
  default: return NAN;
  }
}

/* A level's function with mu moved by `shift`. */
static fs_real level_value(const fs_method *method, int function, const fs_results *solved, double kT,
                           double energy, fs_real shift) {
  const double *of = solved->of;
  const fs_real above_mu = ((fs_real)energy - of[FS_RESULT_MU]) - of[FS_RESULT_MU_REMAINDER] - shift;
  fs_values f = {.filled = above_mu < 0 ? 1 : 0};
  if (above_mu == 0) f.filled = of[FS_RESULT_OCCUPATION_AT_MU];
  f.vacant = 1 - f.filled;
  if (kT > 0 && isfinite(of[FS_RESULT_MU]))
    f = fs_reference_smearing(method->smearing, method->order, above_mu / kT, 0);
  return function_at(function, f, energy, above_mu, kT);
}

/* An entry is allowed 1e-9 of its terms, and what mu's own allowance would change them by. */
static void observe_entry(const fs_batch *batch, int64_t row, int observable, int entry,
                          const fs_results *solved, double mu_allowance, double *value, double *allowance) {
  const int64_t item = batch->first_item + row;
  const int64_t index = item / batch->points;
  const fs_system system = fs_batch_system(batch, index);
  const double kT = fs_batch_point(batch, index, (uint32_t)(item % batch->points)).kT;
  const fs_observable *asked = &batch->observables[observable];
  const fs_channel *channel = asked->channel < 0 ? NULL : &batch->channels[asked->channel];
  fs_real sum = 0;
  fs_real slack = 1e-280L;
  for (int64_t i = 0; i < system.length; i++) {
    if (fs_weight_at(&system, i) == 0) continue;
    fs_real factor = fs_weight_at(&system, i);
    if (channel) factor *= channel->values[(fs_first_level(batch, index) + i) * channel->width + entry];
    const fs_real own = level_value(&batch->method, asked->function, solved, kT, fs_level_at(&system, i), 0);
    sum += factor * own;
    slack += 1e-9L * fabsl(factor * own);
    if (kT > 0 && mu_allowance > 0)
      slack += 2 * fabsl(factor * (level_value(&batch->method, asked->function, solved, kT,
                                               fs_level_at(&system, i), mu_allowance) -
                                   own));
  }
  *value = isnan(solved->of[FS_RESULT_MU]) ? FS_NAN : (double)sum;
  *allowance = isnan(*value) ? FS_NAN : (double)slack;
}

void fs_reference_observe(const fs_batch *batch, int64_t row, const fs_outputs *allowed) {
  double *const *columns = batch->outputs.columns;
  fs_results solved = fs_blank_results(FERMISOLVE_STATUS_OK);
  solved.of[FS_RESULT_MU] = columns[FS_RESULT_MU][row];
  solved.of[FS_RESULT_MU_REMAINDER] = columns[FS_RESULT_MU_REMAINDER][row];
  solved.of[FS_RESULT_OCCUPATION_AT_MU] = columns[FS_RESULT_OCCUPATION_AT_MU][row];
  const double mu_allowance = allowed ? allowed->columns[FS_RESULT_MU][row] : 0;
  for (int observable = 0; observable < FERMISOLVE_MAX_OBSERVABLES; observable++) {
    const fs_shaped_output *column = &batch->outputs.shaped[FS_OBSERVED + observable];
    const int channel = batch->observables[observable].channel;
    const int width = channel < 0 ? 1 : batch->channels[channel].width;
    for (int entry = 0; column->data && entry < width; entry++) {
      double allowance;
      observe_entry(batch, row, observable, entry, &solved, mu_allowance, fs_shaped_entry(column, row, entry),
                    &allowance);
      if (allowed) *fs_shaped_entry(&allowed->shaped[FS_OBSERVED + observable], row, entry) = allowance;
    }
  }
}

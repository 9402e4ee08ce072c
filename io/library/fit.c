/* Fits for a caller of the library. */
#include "io/fit/fit.h"
#include "io/library/entry.h"
#include "io/refine.h"

int fermisolve_fit(const fermisolve_dft_run *run, double multiplier, fermisolve_bands **model) {
  return fs_fit(run, multiplier, model);
}

void fermisolve_fit_free(fermisolve_bands *model) {
  fs_fit_free(model);
}

int fermisolve_input_fit(const fermisolve_input *input, int64_t system, fermisolve_bands **model) {
  if (!input || !model) return fs_refuse("the input or the place for its model is NULL");
  *model = NULL;
  if (!input->input.problem.interpolation) return fs_refuse("the input was opened without interpolate.mesh");
  if (system < 0 || system >= input->input.problem.systems)
    return fs_refuse("there is no system number %lld", (long long)system);
  return fs_input_fit(&input->input, system, model);
}

int fermisolve_input_refine(fermisolve_input *input, const int64_t mesh[3], double share,
                            const double **kpoints, int64_t *count) {
  if (!input || !mesh || !kpoints || !count)
    return fs_refuse("an argument of fermisolve_input_refine is NULL");
  if (!input->input.problem.interpolation) return fs_refuse("the input was opened without interpolate.mesh");
  fs_refinement chosen = {0};
  const int error = fs_choose_kpoints(&input->input, mesh, share, &chosen);
  free(input->numbers);
  input->numbers = chosen.kpoints.values;
  *kpoints = chosen.kpoints.values;
  *count = chosen.kpoints.count / 3;
  return error;
}

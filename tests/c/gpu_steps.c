/* The solver on a CPU, with the bins and the room that a GPU's team has. It then takes the GPU's steps, so
 * that test_cliffs.py can count them without one. */
#include "cpu/spectrum.h"
#include "cuda/teams.h"
#include "library/problem.h"
#include "numerics/solve.h"

static void shape_like_gpu_team(fs_spectrum *spectrum) {
  const int64_t length = spectrum->system.length;
  int team = 0;
  while (length > fs_gpu_teams[team].longest) team++;
  const int lanes = fs_gpu_teams[team].lanes;
  spectrum->is_long = lanes > FS_MOST_LANES_OF_WARP;
  spectrum->keeps_no_weights = !fs_keeps_weights(spectrum->is_long, &spectrum->system);
  spectrum->bins = spectrum->is_long ? FS_BLOCK_BINS : FS_BINS_PER_LANE * lanes;
  spectrum->capacity = fs_team_capacity(length, lanes);
  spectrum->terms_per_lane = (int)(length / lanes / fs_gpu_teams[team].blocks);
}

static int solve_systems(const fs_batch *batch) {
  fs_cpu_spectrum list = {0};
  int error = 0;
  for (int64_t system = 0; system < fs_systems_of(batch).count && !error; system++) {
    error = fs_set_cpu_system(&list, &batch->method, fs_batch_system(batch, system));
    shape_like_gpu_team(&list.spectrum);
    fs_notes notes = {0};
    for (uint32_t point = 0; point < batch->points && !error; point++)
      fs_solve_point(&list.spectrum, batch, system, point, point > 0, &notes);
  }
  fs_free_cpu_spectrum(&list);
  return error;
}

/* Each output has one cell for each point of each system. */
FERMISOLVE_API int solve_in_gpu_steps(const fermisolve_problem *problem, fermisolve_result *results,
                                      int64_t *passes, int64_t *bytes_read);

int solve_in_gpu_steps(const fermisolve_problem *problem, fermisolve_result *results, int64_t *passes,
                       int64_t *bytes_read) {
  fs_prepared prepared;
  int error = fs_prepare(problem, FS_ARRAYS_ON_HOST, &prepared);
  prepared.batch.outputs.records = results;
  prepared.batch.outputs.columns[FS_RESULT_PASSES] = (double *)passes;
  prepared.batch.outputs.columns[FS_RESULT_BYTES_READ] = (double *)bytes_read;
  if (!error) error = solve_systems(&prepared.batch);
  fs_prepared_free(&prepared);
  return error;
}

#include "engine/steps.h"

int fs_correct_gaps(const fs_processor *processor, fs_batch *batch, double **memory) {
  const int64_t systems = fs_systems_of(batch).count;
  assert(fs_systems_of(batch).first == 0);
  *memory = NULL;
  FS_TRY(processor->steps->allocate(processor, 4 * systems + batch->level_count, memory));
  double *vbm = *memory;
  double *cbm = vbm + systems;
  double *status = cbm + systems;
  const fs_correction correction = {.vbm = vbm,
                                    .cbm = cbm,
                                    .status = status,
                                    .electrons = status + systems,
                                    .levels = status + 2 * systems};

  fs_batch neutral = fs_neutral_batch(batch);
  neutral.outputs.columns[FS_RESULT_VBM] = vbm;
  neutral.outputs.columns[FS_RESULT_CBM] = cbm;
  neutral.outputs.columns[FS_RESULT_STATUS] = status;
  FS_TRY(processor->steps->solve(processor, &neutral));
  FS_TRY(processor->steps->move_levels(processor, batch, &correction));
  batch->levels = correction.levels;
  batch->single = false;
  batch->inputs[FS_ELECTRONS] = fermisolve_each(correction.electrons);
  return 0;
}

bool fs_observes(const fs_batch *batch) {
  for (int s = FS_OBSERVED; s < FS_SHAPED; s++)
    if (batch->outputs.shaped[s].data) return true;
  return false;
}

bool fs_transports(const fs_batch *batch) {
  for (int s = FS_SIGMA_TAU; batch->transport.has_slopes && s < FS_END_OF_TRANSPORT; s++)
    if (batch->outputs.shaped[s].data) return true;
  return false;
}

/* Observing and transport read these columns, for which this finds room unless the caller asked for them. */
static int add_state_columns(const fs_processor *processor, fs_batch *batch, double **memory) {
  static const int needed[] = {
      FS_RESULT_MU,  FS_RESULT_MU_REMAINDER, FS_RESULT_OCCUPATION_AT_MU, FS_RESULT_N, FS_RESULT_P,
      FS_RESULT_VBM, FS_RESULT_CBM};
  FS_TRY(processor->steps->allocate(processor, FS_COUNT_OF(needed) * batch->items, memory));
  for (int i = 0; i < FS_COUNT_OF(needed); i++)
    if (!batch->outputs.columns[needed[i]]) batch->outputs.columns[needed[i]] = *memory + i * batch->items;
  return 0;
}

int fs_process(const fs_processor *processor, const fs_batch *batch) {
  const fs_steps *steps = processor->steps;
  const bool observes = fs_observes(batch);
  const bool transports = fs_transports(batch);
  if (!batch->items || (!batch->corrected && !observes && !transports)) return steps->solve(processor, batch);

  fs_batch own = *batch;
  double *moved_levels = NULL;
  double *states = NULL;
  int error = own.corrected ? fs_correct_gaps(processor, &own, &moved_levels) : 0;
  if (!error && (observes || transports)) error = add_state_columns(processor, &own, &states);
  if (!error && !own.is_solved) error = steps->solve(processor, &own);
  if (!error && observes) error = steps->observe(processor, &own);
  if (!error && transports) error = steps->transport(processor, &own);
  if (states) steps->release(processor, states);
  if (moved_levels) steps->release(processor, moved_levels);
  return error;
}

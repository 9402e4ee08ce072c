#include "numerics/batch.h"

void fs_narrow_batch(fs_batch *batch, fs_range items) {
  assert(items.first >= batch->first_item && items.first + items.count <= batch->first_item + batch->items);
  const int64_t first_system = items.first / batch->points;
  const int64_t first_level = fs_first_level(batch, first_system);
  if (batch->levels) batch->levels = (const char *)batch->levels + first_level * fs_level_size(batch);
  if (batch->weights && !batch->shared_weights) batch->weights += first_level;
  if (batch->occupations) batch->occupations += first_level;
  if (batch->offsets) batch->offsets += first_system;
  for (fs_channel *channel = batch->channels; channel < batch->channels + FERMISOLVE_MAX_CHANNELS; channel++)
    if (channel->values) channel->values += first_level * channel->width;
  for (fermisolve_values *input = batch->inputs; input < batch->inputs + FS_INPUTS; input++)
    if (input->data) input->data += first_system * input->stride;
  fs_advance_outputs(&batch->outputs, items.first - batch->first_item);
  batch->first_item = items.first - first_system * batch->points;
  batch->items = items.count;

  const int64_t systems = fs_systems_of(batch).count;
  batch->level_count = fs_first_level(batch, systems);
  for (int64_t s = 0; batch->offsets && s < systems; s++) {
    const int64_t length = fs_levels_of(batch, s).count;
    batch->length = s ? fs_larger(batch->length, length) : length;
    batch->shortest = s ? fs_smaller(batch->shortest, length) : length;
  }
}

fs_batch fs_neutral_batch(const fs_batch *batch) {
  fs_batch neutral = *batch;
  neutral.first_item = fs_systems_of(batch).first;
  neutral.items = fs_systems_of(batch).count;
  neutral.points = 1;
  memset(neutral.axes, 0, sizeof neutral.axes);
  neutral.inputs[FS_KT] = fermisolve_all(0);
  neutral.inputs[FS_EXCESS] = fermisolve_all(0);
  neutral.scales_plain_excess = false;
  neutral.method.mu_given = false;
  neutral.method.properties = true;
  neutral.defects = (fs_defects){0};
  neutral.corrected = FERMISOLVE_UNCORRECTED;
  neutral.derives = false;
  neutral.outputs = (fs_outputs){.records = NULL};
  neutral.occupations = NULL;
  return neutral;
}

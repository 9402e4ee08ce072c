/* A job's methods and per-level arrays, and the parts of them that a chunk gets. */
#include "engine/backend.h"
#include "engine/trace.h"

void fs_use_method_of(const fs_system_methods *methods, int64_t system, fs_batch *batch) {
  if (!methods || !methods->method_of) return;
  const bool properties = batch->method.properties; /* the columns that are asked for decide that */
  batch->method = methods->each[methods->method_of[system]];
  batch->method.properties = properties;
}

int64_t fs_end_of_method(const fs_system_methods *methods, int64_t first, int64_t end) {
  if (!methods || !methods->method_of) return end;
  int64_t next = first + 1;
  while (next < end && methods->method_of[next] == methods->method_of[first]) next++;
  return next;
}

int64_t fs_bytes_per_level(const fs_job *job, int array) {
  if (array == FS_LEVELS) return fs_level_size(&job->whole);
  if (array == FS_WEIGHTS) return job->source.has_weights ? 8 : 0;
  return (int64_t)8 * job->whole.channels[array - FS_CHANNELS].width;
}

int64_t fs_all_bytes_per_level(const fs_job *job) {
  int64_t bytes = 0;
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++) bytes += fs_bytes_per_level(job, a);
  return bytes;
}

static void *place_in(const fs_job *job, char *const *arrays, int array, int64_t level) {
  const int64_t bytes = fs_bytes_per_level(job, array);
  return bytes ? arrays[array] + level * bytes : NULL;
}

fermisolve_piece fs_piece_in(const fs_job *job, fs_range levels, char *const *arrays, int64_t at) {
  fermisolve_piece piece = {.range = levels,
                            .levels = place_in(job, arrays, FS_LEVELS, at),
                            .weights = place_in(job, arrays, FS_WEIGHTS, at)};
  for (int c = 0; c < FERMISOLVE_MAX_CHANNELS; c++)
    piece.channels[c] = place_in(job, arrays, FS_CHANNELS + c, at);
  return piece;
}

void fs_use_arrays(const fs_job *job, char *const *arrays, fs_batch *batch) {
  batch->levels = arrays[FS_LEVELS];
  if (job->source.has_weights) batch->weights = place_in(job, arrays, FS_WEIGHTS, 0);
  for (int c = 0; c < FERMISOLVE_MAX_CHANNELS; c++)
    batch->channels[c].values = place_in(job, arrays, FS_CHANNELS + c, 0);
}

fermisolve_piece fs_piece_of_chunk(const fs_job *job, const fs_slot *slot, fs_range levels,
                                   char *const *arrays, int64_t at) {
  levels.first += slot->levels.first;
  return fs_piece_in(job, levels, arrays, at);
}

int fs_read_piece(const fs_job *job, fs_worker *worker, const fermisolve_piece *piece) {
  if (!piece->range.count) return 0;
  const double start = fs_seconds();
  fs_trace_begin("read");
  const int error = job->source.read(job->source.state, piece);
  fs_trace_end();
  worker->busy.read += fs_seconds() - start;
  return error;
}

fs_table fs_slot_table(const fs_job *job, const fs_slot *slot, double *cells) {
  return (fs_table){.cells = cells, .stride = slot->items.count, .columns = job->columns};
}

fs_batch fs_slot_batch(const fs_job *job, const fs_slot *slot, char *const *arrays, double *cells,
                       double *occupations) {
  const fs_table results = fs_slot_table(job, slot, cells);
  fs_batch batch = slot->batch;
  fs_use_arrays(job, arrays, &batch);
  batch.outputs = fs_outputs_to(&results);
  batch.occupations = job->occupations ? occupations : NULL;
  return batch;
}

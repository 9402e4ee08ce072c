/* An input file, checked against its config. */
#ifndef FS_INPUT_H
#define FS_INPUT_H

#include "io/broadcast.h"
#include "io/config.h"

#define FS_MAX_SYSTEMS 1000000000
#define FS_MAX_RESULTS 1e10

typedef struct {
  const fs_config *config;
  hid_t file;
  fs_strings files; /* every file that holds some of the data */
  int64_t systems;
  fs_batch whole; /* as fs_job wants it */
  bool level_weights, swept, has_volume;
  fs_dataset levels, weights, columns[FS_COLUMNS];
  fs_broadcast broadcast;
  double kT_scale; /* k_B if the kT column is in kelvin, else 1 */
  int64_t *offsets;
  double *shared_weights, *sweep_kT, *values[FS_COLUMNS];
} fs_input;

/* Completes the config with the defaults that depend on the file. The input starts zeroed, and is to be
 * closed after an error too. */
int fs_input_open(fs_input *input, fs_config *config);
void fs_input_close(fs_input *input);

/* Prepares for reading on that many threads. */
int fs_input_share(fs_input *input, int threads);

/* Reads a per-system column for these systems only; the rest of its array takes no memory. */
int fs_input_load(fs_input *input, int column, fs_range systems);

/* An fs_reader. */
int fs_input_read(void *source, fs_range range, void *levels, double *weights);

static inline int64_t fs_input_items(const fs_input *input) {
  return input->systems * fs_points(&input->whole);
}

#endif

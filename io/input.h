/* An input file, checked against its config. */
#ifndef FS_INPUT_H
#define FS_INPUT_H

#include "io/broadcast.h"
#include "io/config.h"

#define FS_MAX_SYSTEMS 1000000000
#define FS_MAX_RESULTS 1e10

/* The numbers that each system has. Volumes are held in cm^3. */
enum { FS_INPUT_ELECTRONS, FS_INPUT_EXCESS, FS_INPUT_KT, FS_INPUT_GUESS, FS_INPUT_VOLUME, FS_INPUT_COLUMNS };

/* A dataset or a constant, and the member of the problem that it fills. */
typedef struct {
  fs_dataset dataset;
  double scale; /* to the problem's unit */
  double *values;
  fermisolve_values *member;
} fs_input_column;

typedef struct {
  const fs_config *config;
  hid_t file;
  fs_strings files;           /* every file that holds some of the data */
  fermisolve_problem problem; /* without the levels and any weights per level, which fs_input_read supplies */
  bool level_weights, swept, per_volume, has_volume;
  fs_dataset levels, weights;
  fs_input_column columns[FS_INPUT_COLUMNS];
  fermisolve_values volume; /* where the problem has no use for it */
  fs_broadcast broadcast;
  int64_t *offsets;
  double *shared_weights, *sweep_kT;
} fs_input;

/* Completes the config with the defaults that depend on the file. The input starts zeroed, and is to be
 * closed after an error too. */
int fs_input_open(fs_input *input, fs_config *config);
void fs_input_close(fs_input *input);

/* Prepares for reading on that many threads. */
int fs_input_share(fs_input *input, int threads);

/* Reads a per-system column for these systems only; the rest of its array takes no memory. */
int fs_input_load(fs_input *input, int number, fs_range systems);

/* An fs_reader. */
int fs_input_read(void *source, fs_range range, void *levels, double *weights);

static inline int64_t fs_input_items(const fs_input *input) {
  return input->problem.systems * input->problem.points;
}

#endif

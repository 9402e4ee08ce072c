/* An input file, checked against its config. */
#ifndef FS_INPUT_H
#define FS_INPUT_H

#include "io/broadcast.h"
#include "io/defects.h"

#define FS_MAX_SYSTEMS 1000000000
#define FS_MAX_RESULTS 1e10

/* The root attribute "smearing" of a file whose /smearing and /order give each system its own. */
#define FS_PER_SYSTEM "per-system"

/* The numbers that each system has. Volumes are held in cm^3, and areas in cm^2. */
typedef enum {
  FS_INPUT_ELECTRONS,
  FS_INPUT_VOLUME,
  FS_INPUT_AREA,
  FS_INPUT_EXCESS,
  FS_INPUT_KT,
  FS_INPUT_GUESS,
  FS_INPUT_MU,
  FS_INPUT_CORRECTION, /* the gap or the scissor */
  FS_INPUT_METAL,      /* nonzero where import saw bands cross the Fermi level */
  FS_INPUT_VBM,        /* of the defects */
  FS_INPUT_COLUMNS
} fs_input_number;

/* A dataset or a constant. */
typedef struct {
  bool present;
  fs_dataset dataset;
  double constant, scale; /* as stored, and the factor to the config's unit */
  double *values;
  fermisolve_values held; /* in the problem's unit */
} fs_input_column;

typedef struct {
  int smearing, order;
  fermisolve_mesh mesh; /* for tetrahedra; it owns its arrays */
} fs_input_method;

typedef struct {
  fs_config *config;
  hid_t file;
  int version;
  fs_strings files;           /* every file that holds some of the data, or a link to it */
  fermisolve_problem problem; /* without the levels and any weights per level, which fs_input_read supplies */
  bool level_weights, swept;
  fs_input_number measure; /* the volume or the area, if the excess is a density; else 0 */
  char unit_origin[96];
  fs_dataset levels, weights;
  fs_input_column columns[FS_INPUT_COLUMNS];
  fs_broadcast broadcast;
  int64_t *offsets;
  double *shared_weights, *sweep_kT;
  fs_input_defects *defects; /* or NULL */

  bool own_smearings;
  int32_t *method_of; /* NULL, or each system's place among the methods */
  fs_input_method *methods;
  int64_t method_count;

  /* NULL, or [systems]: fs_input_read raises the levels above each cut by its scissor. */
  double *cuts, *scissors;
} fs_input;

/* Completes the config with the defaults that depend on the file, and adds to its warnings. The input starts
 * zeroed, and is to be closed after an error too. */
int fs_input_open(fs_input *input, fs_config *config);
void fs_input_close(fs_input *input);

/* Prepares for reading on that many threads. */
int fs_input_share(fs_input *input, int threads);

/* Reads a per-system column for these systems only; the rest of its array takes no memory. A density's
 * measure must be loaded before it. */
int fs_input_load(fs_input *input, fs_input_number number, fs_range systems);

/* A new array of every system's value, in the config's unit. */
int fs_input_copy(const fs_input *input, fs_input_number number, double **values);

static inline double fs_input_value(const fs_input *input, fs_input_number number, int64_t system) {
  const fermisolve_values *held = &input->columns[number].held;
  return held->data ? held->data[system] : held->value;
}

/* An fs_reader. */
int fs_input_read(void *source, fs_range range, void *levels, double *weights);

static inline int64_t fs_input_items(const fs_input *input) {
  return input->problem.systems * input->problem.points;
}

static inline int fs_input_unit(const fs_input *input) {
  return (int)input->config->of[FS_KEY_UNIT].integer;
}

/* Whether a dataset holds one value for each system, in their order. */
bool fs_input_fits_systems(const fs_input *input, const fs_dataset *dataset);

/* input_settings.c: what the file's attributes and names say. */
int fs_input_resolve_settings(fs_input *input);
int fs_input_read_smearings(fs_input *input);

/* input_mesh.c */
int fs_input_read_meshes(fs_input *input, int system_axes);

/* Changes a column's scale to suit the unit that its dataset states, if it states one. */
int fs_input_honour_unit(fs_input *input, fs_input_number number);

#endif

/* An input file, checked against its config, as a problem and a source of its levels. */
#ifndef FS_INPUT_H
#define FS_INPUT_H

#include "io/broadcast.h"
#include "io/defects.h"
#include "io/run_record.h"

#define FS_MAX_SYSTEMS 1000000000
#define FS_MAX_RESULTS 1e10

/* The root attribute "smearing" of a file whose /smearing and /order give each system its own. */
#define FS_PER_SYSTEM "per-system"

/* The numbers that each system has. */
typedef enum {
  FS_INPUT_ELECTRONS,
  FS_INPUT_VOLUME,
  FS_INPUT_AREA,
  FS_INPUT_EXCESS,
  FS_INPUT_KT,
  FS_INPUT_GUESS,
  FS_INPUT_MU,
  FS_INPUT_CORRECTION, /* the gap or the scissor */
  FS_INPUT_VBM,        /* of the defects */
  FS_INPUT_KPOINT_WEIGHT,
  FS_INPUT_OWN_EXCESS,
  FS_INPUT_EDGE_TAIL,
  FS_INPUT_METAL, /* these four are the problem's origin */
  FS_INPUT_COLUMNS
} fs_input_number;

/* One of those numbers: a dataset, or a constant for all systems. It has three units: the one that it is
 * stored in, the config's, and the problem's. The last two differ for a cell, which the problem has in
 * centimetres, and for a temperature. */
typedef struct {
  bool present;
  fs_dataset dataset;
  double constant;  /* as stored */
  double to_config; /* the factor from the stored unit; for a temperature it leads to kT */
  double *values;   /* [systems] in the problem's unit, or NULL for a constant */
} fs_input_column;

typedef struct {
  fs_config *config;
  hid_t file;
  int version;
  fs_strings files; /* every file that holds some of the data, or a link to it */
  char unit_origin[96];

  fermisolve_problem problem; /* without what the source supplies */
  bool swept;
  fs_dataset levels, weights;
  fs_broadcast broadcast;
  bool level_weights; /* the source supplies a weight for each level */
  fs_input_column columns[FS_INPUT_COLUMNS];
  fs_input_defects *defects; /* or NULL */

  /* What the problem points at. */
  int64_t *offsets;
  double *shared_weights, *sweep_kT;
  bool own_smearings; /* the file names one for each system */
  int32_t *method_of; /* NULL, or each system's place among the methods */
  fermisolve_method *methods;
  fermisolve_mesh *meshes; /* NULL, or one for each method. They own their arrays */
  int64_t method_count;
  fs_stored_records records; /* these two only if it interpolates */
  fermisolve_interpolation interpolation;
  bool has_slab; /* some system's levels are known not to vary along its third axis */

  fermisolve_transport transport; /* these four only if that is asked for */
  fermisolve_channel velocity_channel;
  fs_dataset velocities;
  double velocity_scale; /* from the stored unit to the problem's */
} fs_input;

/* Completes the config with the defaults that depend on the file, and adds to its warnings. The input starts
 * zeroed, and is to be closed after an error too. */
int fs_input_open(fs_input *input, fs_config *config);
void fs_input_close(fs_input *input);

/* Prepares for reading on that many threads. */
int fs_input_share(fs_input *input, int threads);

/* What reads the problem's levels. */
fermisolve_source fs_input_source(fs_input *input);

/* Creates a job of the problem and its source. An error names the file or the row of defects at fault. */
int fs_input_create_job(fs_input *input, fermisolve_job **job);

/* Reads these systems' numbers into the problem's arrays. The rest of those arrays takes no memory. */
int fs_input_load(fs_input *input, fs_range systems);

/* Reads one number of every system into values[systems], in the config's unit. */
int fs_input_copy(const fs_input *input, fs_input_number number, double *values);

/* Whether a dataset holds one value for each system, in their order. */
bool fs_input_fits_systems(const fs_input *input, const fs_dataset *dataset);

/* Whether `fermisolve import` wrote the file. */
bool fs_input_is_imported(const fs_input *input);

/* How many of the levels' axes count systems. */
int fs_input_system_axes(const fs_input *input);

static inline int64_t fs_input_items(const fs_input *input) {
  return input->problem.systems * input->problem.points;
}

static inline int fs_input_unit(const fs_input *input) {
  return (int)input->config->of[FS_KEY_UNIT].integer;
}

static inline bool fs_input_interpolates(const fs_input *input) {
  return fs_is_set(&input->config->of[FS_KEY_MESH]);
}

/* One system of an input that interpolates, as a DFT run. */
typedef struct {
  fermisolve_dft_run run;
  fs_run_record record;
  double *levels;
  int64_t length;
} fs_input_run;

/* input_models.c. What was read is to be freed after an error too, and a model with fs_fit_free. */
int fs_input_read_run(const fs_input *input, int64_t system, fs_input_run *read);
void fs_input_run_free(fs_input_run *read);
int fs_input_fit(const fs_input *input, int64_t system, fermisolve_bands **model);
bool fs_input_has_hamiltonian(const fs_input *input);

/* input_models.c: sets interpolate.mesh for a Hamiltonian, unless the user has. */
int fs_input_resolve_mesh(fs_input *input);

/* input_transport.c: reads the velocities of those levels, as [levels.count][3]. */
int fs_input_read_velocities(const fs_input *input, fs_range levels, double *velocities);

/* The steps of fs_input_open that have files of their own, in their order. */
int fs_input_resolve_settings(fs_input *input); /* input_settings.c */
int fs_input_read_smearings(fs_input *input);   /* input_methods.c */
int fs_input_find_models(fs_input *input);      /* input_models.c */
int fs_input_read_meshes(fs_input *input);      /* input_mesh.c */
int fs_input_find_numbers(fs_input *input);     /* input_numbers.c */
int fs_input_find_sweep(fs_input *input);
int fs_input_find_transport(fs_input *input); /* input_transport.c */

/* input_units.c: sets input.unit, unless the user has. */
int fs_input_resolve_unit(fs_input *input);

/* input_units.c: changes a column's factor to suit the unit that its dataset states, if it states one. */
int fs_input_honour_unit(fs_input *input, fs_input_number number);

/* input_methods.c: sets solver.smearing and solver.order, unless each system has its own. */
int fs_input_resolve_smearing(fs_input *input);

#endif

/* libfermisolve_io: the program's files, without the program. It imports DFT runs, writes input files, and
 * opens them and tables of defects as problems for libfermisolve. It uses HDF5, and no MPI.
 *
 * Functions that can fail return a fermisolve_code, and fermisolve_last_error() gives the reason. A *setting*
 * is a text of the form section.key=value, as on the program's command line. */
#ifndef FERMISOLVE_IO_H
#define FERMISOLVE_IO_H

#include "fermisolve.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FERMISOLVE_MAX_ARRAY_RANK 32

typedef enum {
  FERMISOLVE_ARRAY_ABSENT = 0,
  FERMISOLVE_ARRAY_FLOAT64 = 1,
  FERMISOLVE_ARRAY_FLOAT32 = 2,
  FERMISOLVE_ARRAY_INT64 = 3,
  FERMISOLVE_ARRAY_TEXT = 4 /* a list of `const char *` */
} fermisolve_array_type;

/* The last axis runs fastest. Rank 0 is one value. */
typedef struct {
  const char *name;
  int64_t type; /* fermisolve_array_type */
  int64_t rank;
  int64_t shape[FERMISOLVE_MAX_ARRAY_RANK];
  const void *data;
} fermisolve_array;

/* Writes an input file with a dataset for each array, whole or not at all, in the oldest format that has them
 * all. `unit` is "eV", "Ry" or "Ha". */
FERMISOLVE_API int fermisolve_write_input(const char *path, const fermisolve_array *arrays, int count,
                                          const char *smearing, int order, const char *unit);

/* What `fermisolve import` takes. Start from zeros. */
typedef struct {
  const char *output;
  const char *const *paths; /* files and folders */
  int64_t path_count;
  const char *const *options; /* each without its dashes, such as "steps" or "fermi=5.2" */
  int64_t option_count;

  /* Each may be NULL, and runs on the calling thread. `skipped` gets each file that "skip-bad" leaves out,
   * with the reason. A nonzero return from `poll`, which runs between files, ends the import with that code.
   */
  void (*skipped)(void *state, const char *line);
  int (*poll)(void *state);
  void *state;
} fermisolve_import_request;

/* Reads DFT runs and densities of states into an input file, which keeps their warnings. */
FERMISOLVE_API int fermisolve_import(const fermisolve_import_request *request);

/* A DFT run, as a fit needs it. Start from zeros. Lengths are in angstroms, and energies in eV. */
typedef struct {
  double lattice[9]; /* the basis vectors, as rows */
  int64_t atoms;
  const double *positions; /* [atoms][3] in that basis */
  const double *kinds;     /* [atoms]: equal for like atoms, as their atomic numbers are */
  const double *moments;   /* NULL, or [atoms][3] in Cartesian axes; a collinear moment lies along any one */

  int64_t spins, spinors; /* 0 counts as 1 */
  double degeneracy;      /* the electrons in a full band of one spin; 0 means 2 / (spins * spinors) */
  int64_t magnetic;       /* nonzero: spinors that have moments, although `moments` does not give them */

  /* The k-points and their images must cover a regular mesh. */
  int64_t kpoint_count, bands;
  const double *kpoints; /* [kpoint_count][3] in the reciprocal basis */
  const double *weights; /* NULL, or [kpoint_count]: a point of weight 0 is left out */
  const double *levels;  /* [spins][kpoint_count][bands] */

  /* What the run's program says of its mesh and its group, if anything; see fermisolve_bands. */
  int64_t mesh[3];
  int64_t rotation_count;
  const double *rotations;

  /* True levels at some points of a finer mesh through k = 0. A NaN stands for a band that is not known. */
  int64_t extra_count;
  const double *extra_kpoints; /* [extra_count][3] */
  const double *extra_levels;  /* [extra_count][spins][bands] */
} fermisolve_dft_run;

/* Fits a series through the run's levels, with about `multiplier` stars for each k-point; 0 means 5. It loads
 * spglib, and for a mesh that lacks some of the crystal's symmetry LAPACK. Many threads may call it at once.
 */
FERMISOLVE_API int fermisolve_fit(const fermisolve_dft_run *run, double multiplier, fermisolve_bands **model);

/* Frees a model that this library made. NULL is allowed. */
FERMISOLVE_API void fermisolve_fit_free(fermisolve_bands *model);

/* An open input file with its settings, or a table of defects with its own. One thread may call on it at a
 * time. */
typedef struct fermisolve_input fermisolve_input;

enum {
  FERMISOLVE_WIDTH_MAY_LACK = 1, /* an input without kT or a temperature is no error, and its kT is NaN */
  FERMISOLVE_DEFECTS_ALONE = 2 /* no input file is opened, and the problem has only `defects` and `growth` */
};

/* Opens what a config file describes, with the settings on top. `config` may be NULL. */
FERMISOLVE_API int fermisolve_input_open(const char *config, const char *const *settings, int count,
                                         int flags, fermisolve_input **input);

/* NULL is allowed. It ends the life of all that the functions below return. */
FERMISOLVE_API void fermisolve_input_close(fermisolve_input *input);

/* These two are the arguments of fermisolve_job_create. Volumes are in cm^3, and areas in cm^2. */
FERMISOLVE_API const fermisolve_problem *fermisolve_input_problem(const fermisolve_input *input);
FERMISOLVE_API const fermisolve_source *fermisolve_input_source(const fermisolve_input *input);

/* Fits one system of an imported file, with the input's interpolate.multiplier. */
FERMISOLVE_API int fermisolve_input_fit(const fermisolve_input *input, int64_t system,
                                        fermisolve_bands **model);

/* Lists the k-points that `fermisolve refine` would, as [count][3]. They are valid until the next call of
 * this function or of fermisolve_input_array. The input must have interpolate.mesh, whose value does not
 * matter. */
FERMISOLVE_API int fermisolve_input_refine(fermisolve_input *input, const int64_t mesh[3], double share,
                                           const double **kpoints, int64_t *count);

/* The text that a key such as "input.unit" came to, or NULL if it is not set. */
FERMISOLVE_API const char *fermisolve_input_setting(const fermisolve_input *input, const char *key);

/* The warnings about the input, by number from 0, or NULL past the last. */
FERMISOLVE_API const char *fermisolve_input_warning(const fermisolve_input *input, int number);

/* Describes an array by its name, which is one of
 *   - "levels", of which it gives no data: the source reads those;
 *   - "weights", or a key with a number for each system such as "temperature", in the config's units.
 * "excess" is per cell, whichever key gave it;
 *   - "defects/names", "defects/energies", or one of those under "sweep/" that describe the points of
 * potential, as in a report;
 *   - any other dataset of the input file.
 * The data are valid until the next call of this function. */
FERMISOLVE_API int fermisolve_input_array(fermisolve_input *input, const char *name, fermisolve_array *array);

/* How many atoms of an element a formula such as Ca3(PO4)2 has, which may be 0. */
FERMISOLVE_API int fermisolve_count_atoms(const char *formula, const char *element, double *atoms);

#ifdef __cplusplus
}
#endif
#endif

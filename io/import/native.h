/* One DFT run, density of states or Hamiltonian as its program stored it, in eV and angstroms. Readers fill
 * this in. */
#ifndef FS_NATIVE_H
#define FS_NATIVE_H

#include "io/import/source.h"
#include "io/warnings.h"

/* Beside the library's smearings. Fixed occupations are any of them at kT = 0. */
enum { FS_FOREIGN = -1, FS_FIXED = -2 };
enum { FS_MOST_ELEMENTS = 24 };

/* What the file says of its mesh, if anything.  */
typedef struct {
  double divisions[3];
  fs_list rotations;  /* [symmetry][3][3]: the row vector k goes to k times the matrix */
  bool time_reversal; /* and so does its negative */
  fs_list tetrahedra; /* VASP's [tetrahedron][5]: a multiplicity and four k-points from 1 */
  int diagonal;       /* as in fermisolve_mesh */
  double share_within;
} fs_native_mesh;

typedef struct {
  fs_list levels;      /* [spin][k][band]; NaN where a k-point has fewer bands */
  fs_list occupations; /* the same, with 1 for a full level; or empty */
  fs_list weights;     /* [k], on any scale. For a DOS, the states at each level */
  fs_list kpoints;     /* [k][3] in the reciprocal basis, or empty */
  int64_t spins, spinors, bands;
  fs_native_mesh mesh;
  double resolution;     /* of the levels as printed */
  bool is_dos, on_mesh;  /* whether the file says that its k-points are a mesh */
  const char *path_sign; /* how it says that they are a path, or NULL */

  /* Only for a DOS. */
  bool bins_hold_averages; /* each density may be the mean from the last energy up to its own, as VASP's is */
  double edge_tail;        /* how far a broadening's tail reaches into the gap */

  /* Only for a Hamiltonian, as in fermisolve_bands. Its levels are those at k = 0. */
  fs_list vectors, hamiltonian;
  int spin; /* that its own input names: 1 for up, -1 for down, or 0 */

  double electrons, excess; /* all of them, and the part that a neutral cell lacks */
  double count_rounding;    /* how far the true count may be from the printed one */
  double width;             /* NaN if the file has none */
  double entropy_term;      /* -TS, where it can tell which of `other_widths` is right; else 0 */
  bool width_unused;        /* as VASP's SIGMA is with plain tetrahedra */
  fs_list other_widths;     /* that its digits or its version would allow as well */
  int smearing, order;
  char method[96]; /* the smearing in the program's words */

  /* A run with two Fermi levels. The second system is spin down, or the conduction bands. */
  enum { FS_ONE_LEVEL, FS_FIXED_MOMENT, FS_QUASI_FERMI } split;
  bool moment_unstated; /* only the occupations can tell whether it was fixed */
  double moment;
  int64_t valence_bands;
  double excited, holes, conduction_width;

  /* NaN where the file does not say. */
  double fermi[2];
  double cell[9], volume;
  double total_energy; /* at zero width */
  double converged;
  int elements;
  struct {
    char symbol[3];
    double count;
  } atoms[FS_MOST_ELEMENTS];

  /* For the symmetry, as in fermisolve_dft_run. Each may be empty. */
  fs_list positions, kinds;
  fs_list moments; /* one number or three for each atom */
  bool magnetic;
} fs_native;

/* What the user asked for. Numbers that were not given are NaN. */
typedef struct {
  int smearing, order; /* FS_FOREIGN keeps the file's */
  double width, fermi, electrons, volume, area;
  double electrons_of_hamiltonians; /* stands in for `electrons`, unless it is 0 */
  int64_t spinors;
  int64_t columns[3]; /* of a table, from 1: the energy and each spin's density. 0 stands for none */
  const char *unit;   /* of a table's energies, or NULL */
  bool kelvin, steps, any_kpoints;
} fs_import_options;

/* One file being read. Its reader offers the run when that is complete, and with options->steps at each step.
 */
typedef struct fs_reading {
  fs_source source;
  const fs_import_options *options;
  const char *program; /* as in fs_format */
  fs_native run;
  fs_warnings *warnings, *notes;
  int (*take)(struct fs_reading *reading);
  void *taker;
  int64_t step; /* the number of this ionic step from 1, or 0 if steps are not wanted */
} fs_reading;

typedef struct {
  const char *name;
  const char *program; /* whose own file it is, or NULL */
  const char *usual;   /* the part of its usual name that tells its kind, or NULL */
  bool (*recognises)(const fs_source *source);
  int (*read)(fs_reading *reading);
} fs_format;

/* Offers the run if its step is wanted. A reader calls it as each step that has levels gives way to the next,
 * and for the last one. */
int fs_offer(fs_reading *reading, int64_t step, bool last);

fs_native fs_blank_native(void);
void fs_native_free(fs_native *run);

void fs_set_cell(fs_native *run, const double *vectors, double scale);

/* The label may go on past the element, as in Fe1 or Ti_pv. */
void fs_add_atoms(fs_native *run, const char *label, double count);

/* Turns positions from Cartesian axes into the basis of that cell, which has their unit of length. */
void fs_reduce_positions(fs_list *positions, const double *cell);

int fs_copy_list(fs_list *to, const fs_list *from);

/* Sets the excess from the neutral count, unless they differ only by that count's rounding. */
void fs_set_neutral_count(fs_native *run, double neutral, double rounding);

/* Extrapolates to zero width from the free energy and its term -TS, by the smearing's leading power of the
 * width. */
void fs_set_total_energy(fs_native *run, double free_energy, double entropy_term);

/* Turns levels and occupations from [k][spin][band] into [spin][k][band]. */
int fs_put_spins_first(fs_native *run);

/* The occupations, times the k-point weights and averaged, of one spin. */
double fs_stored_count(const fs_native *run, int64_t spin);

#endif

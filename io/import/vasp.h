/* What VASP's files share. */
#ifndef FS_VASP_H
#define FS_VASP_H

#include "io/import/native.h"

typedef enum {
  FS_NELECT,
  FS_ISMEAR,
  FS_SIGMA,
  FS_NUPDOWN,
  FS_NELM,
  FS_NSW,
  FS_IBRION,
  FS_EDIFF,
  FS_EDIFFG,
  FS_PSTRESS,
  FS_LSORBIT,
  FS_LNONCOLLINEAR,
  FS_VASP_TAGS
} fs_vasp_tag;

extern const char *const fs_vasp_tag_names[FS_VASP_TAGS];

/* A run's tags, which start as VASP's defaults, and how far it got. */
typedef struct {
  double of[FS_VASP_TAGS];
  bool seen[FS_VASP_TAGS];
  int64_t ionic_steps, electronic_steps; /* the latter of the last ionic step */
  double last_change;                    /* of the energy in the last electronic step */
} fs_vasp_run;

enum { FS_MOST_SPECIES = 64 };

/* It starts zeroed. A valence of 0 is not known. */
typedef struct {
  char elements[FS_MOST_SPECIES][4];
  double ions[FS_MOST_SPECIES], valences[FS_MOST_SPECIES];
  double shares[FS_MOST_SPECIES]; /* VCA */
  int shares_given;
} fs_vasp_species;

fs_vasp_run fs_vasp_defaults(void);

/* Refuses a run that has not stated its count, its smearing and its width. */
int fs_check_vasp_tags(const fs_vasp_run *tags);

/* Sets the count, the smearing, the spinors and any fixed moment. Call it once the spins and the Fermi level
 * are known. */
void fs_apply_vasp_tags(const fs_vasp_run *tags, fs_native *run);

/* Only the last step has to end a relaxation. */
bool fs_vasp_converged(const fs_vasp_run *tags, bool last);

/* EIGENVAL and DOSCAR start with the same five lines. The sixth starts with this many numbers: 3 and 5. It is
 * 0 for any other file, and 5 for one that ends before it. */
int fs_vasp_heading_numbers(const fs_source *source);

typedef struct {
  double ions, spins; /* the latter only in an EIGENVAL */
  bool by_lobster;
  double sixth_line[5];
} fs_vasp_heading;

/* Reads those lines, with `count` numbers in the sixth, and sets the run's volume. */
int fs_read_vasp_heading(fs_reading *reading, int count, fs_vasp_heading *heading);

/* The P V that VASP adds to an ionic step's energy under PSTRESS, in eV. */
double fs_vasp_pressure_term(const fs_vasp_run *tags, double volume);

/* Sets the formula, the atoms' kinds and the excess. In a virtual crystal, each species counts with its share
 * of its sites. */
int fs_set_vasp_species(const fs_vasp_species *species, double valence_rounding, fs_native *run);

#endif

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

fs_vasp_run fs_vasp_defaults(void);

/* Sets the count, the smearing, the spinors and any fixed moment. Call it once the spins and the Fermi level
 * are known. */
void fs_apply_vasp_tags(const fs_vasp_run *tags, fs_native *run);

/* Only the last step has to end a relaxation. */
bool fs_vasp_converged(const fs_vasp_run *tags, bool last);

/* EIGENVAL and DOSCAR start with the same five lines. The sixth starts with this many numbers: 3 and 5. It is
 * 0 for any other file, and 5 for one that ends before it. */
int fs_vasp_heading_numbers(const fs_source *source);

/* Reads those lines into first[4] and sixth[count], and sets the volume. */
int fs_read_vasp_heading(fs_reading *reading, double *first, double *sixth, int count);

#endif

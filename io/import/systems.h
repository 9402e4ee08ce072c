/* Turns a file to import into systems. */
#ifndef FS_SYSTEMS_H
#define FS_SYSTEMS_H

#include "io/import/record.h"

enum {
  FS_ELECTRONS_OF,
  FS_EXCESS_OF,
  FS_KT_OF,
  FS_VOLUME_OF,
  FS_AREA_OF,
  FS_NATIVE_MU_OF,
  FS_ENERGY_OF,
  FS_CONVERGED_OF,
  FS_METAL_OF,
  FS_EDGE_TAIL_OF,
  FS_KPOINT_WEIGHT_OF,
  FS_ORDER_OF,
  FS_IMPORTED_NUMBERS
};

typedef struct {
  char *name, *formula;
  int64_t length;
  double *levels, *weights; /* in one block */
  int smearing;             /* or FS_FIXED, which any will do for */
  fermisolve_mesh mesh;     /* for tetrahedra */
  double numbers[FS_IMPORTED_NUMBERS];
  fs_run_record record;
  int spin; /* as in fs_native */
} fs_imported_system;

/* What one file gave. It starts zeroed. */
typedef struct {
  fs_imported_system *systems;
  int64_t count;
  fs_warnings warnings, notes;
} fs_imported_file;

/* `solver` is a context on the CPU. After an error the file holds nothing. Many threads may call it at once.
 */
int fs_import_file(const char *path, const fs_import_options *options, fermisolve_context *solver,
                   fs_imported_file *file);
void fs_imported_file_free(fs_imported_file *file);

#endif

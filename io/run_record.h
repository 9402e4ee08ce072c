/* What an input file keeps of a DFT run for a fit: all but its levels, which are the system's own.
 * A Hamiltonian has a record too, and its system's levels are those at k = 0.
 *
 * A record is a few lists of numbers. Each list of all systems is one dataset under /runs, and
 * /runs/offsets [systems + 1, lists] says where each system's part starts. */
#ifndef FS_RUN_RECORD_H
#define FS_RUN_RECORD_H

#include "io/dataset.h"
#include "io/fermisolve_io.h"

/* All but the first are the members of fermisolve_dft_run. */
enum {
  FS_RUN_FACTS,
  FS_RUN_LATTICE,
  FS_RUN_POSITIONS,
  FS_RUN_KINDS,
  FS_RUN_MOMENTS,
  FS_RUN_KPOINTS,
  FS_RUN_WEIGHTS,
  FS_RUN_ROTATIONS,
  FS_RUN_EXTRA_KPOINTS,
  FS_RUN_EXTRA_LEVELS,
  FS_RUN_VECTORS, /* these two are a Hamiltonian's, as in fermisolve_bands. Older files lack them */
  FS_RUN_HAMILTONIAN,
  FS_RUN_LISTS
};

/* The numbers in FS_RUN_FACTS. A run with an obstacle has only the first. */
enum {
  FS_FACT_OBSTACLE,
  FS_FACT_SPINS,
  FS_FACT_SPINORS,
  FS_FACT_DEGENERACY,
  FS_FACT_MAGNETIC,
  FS_FACT_PROGRAM,
  FS_FACT_MESH,
  FS_FACTS = FS_FACT_MESH + 3
};

/* Files hold the numbers of these two lists. */
typedef enum { FS_NO_PROGRAM = 0, FS_VASP = 1, FS_ESPRESSO = 2, FS_ABINIT = 3 } fs_program;

/* Why a run cannot be fitted. */
typedef enum {
  FS_NO_OBSTACLE = 0,
  FS_IS_DOS = 1,
  FS_IS_PATH = 2,
  FS_HAS_ONE_KPOINT = 3,
  FS_LACKS_STRUCTURE = 4,
  FS_HAS_RAGGED_BANDS = 5,
  FS_IS_HAMILTONIAN = 6 /* it needs no fit, and has all of its facts */
} fs_obstacle;

/* It starts zeroed. */
typedef struct {
  fs_list lists[FS_RUN_LISTS];
} fs_run_record;

void fs_run_record_free(fs_run_record *record);

/* Refuses with the obstacle's cause, if there is one. */
int fs_refuse_obstacle(double obstacle);

/* Points a run at a record and at its system's levels. Refuses one that has an obstacle or is not whole. */
int fs_run_of_record(const fs_run_record *record, const double *levels, int64_t length,
                     fermisolve_dft_run *run);

static inline bool fs_is_hamiltonian(const fs_run_record *record) {
  const fs_list *facts = &record->lists[FS_RUN_FACTS];
  return facts->count >= FS_FACTS && facts->values[FS_FACT_OBSTACLE] == FS_IS_HAMILTONIAN;
}

/* Makes a Hamiltonian's record a model, which takes its matrices. `length` is that of its system. The model
 * is to be freed with fs_fit_free, after an error too. */
int fs_take_hamiltonian(fs_run_record *record, int64_t length, fermisolve_bands **model);

int fs_write_run_records(hid_t file, const fs_run_record *const *records, int64_t count);

/* The records of an open file. It starts zeroed, and is to be closed after an error too. */
typedef struct {
  fs_dataset offsets, lists[FS_RUN_LISTS];
} fs_stored_records;

int fs_open_run_records(hid_t file, int64_t systems, fs_strings *files, fs_stored_records *stored);
void fs_close_run_records(fs_stored_records *stored);

/* Reads the first `lists` lists of one system's record. Many threads may call it at once. */
int fs_read_run_record(const fs_stored_records *stored, int64_t system, int lists, fs_run_record *record);

#endif

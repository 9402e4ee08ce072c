/* A *pass* makes all levels of a mesh. It goes in *rounds* of some lines for each process. Between two rounds
 * the processes hear of each other's faults, and may stop or save their bins. */
#ifndef FS_BANDS_PASS_H
#define FS_BANDS_PASS_H

#include "engine/steps.h"

/* The processes that share a run's passes. */
typedef struct {
  const fermisolve_mesh_sharing *sharing;
  bool have_parted; /* all of them know that the run ends, and none may call on the others again */
} fs_partners;

/* Where one thread solves one system. */
typedef struct {
  fs_processor processor;
  fs_partners *partners; /* or NULL */
  int64_t first_item;    /* within the job; it tells this work's saved bins from others */
} fs_workplace;

/* Fills the order's arrays, without partners. */
int fs_store_levels(const fs_processor *processor, const fs_levels_order *order);

/* Gives the order's bins memory, and fills them. The caller frees their `ends`, after an error too. */
int fs_bin_levels(const fs_workplace *place, fs_levels_order *order);

/* Each process's last step in a run, with how its own work ended. It stops any other that is still
 * in a pass, and returns the code. */
int fs_part_from_partners(fs_partners *partners, int code);

#endif

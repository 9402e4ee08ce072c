/* What a run prints. */
#ifndef FS_TERMINAL_H
#define FS_TERMINAL_H

#include "app/run.h"
#include "app/shared_mesh.h"

/* A rank's place and hardware. */
typedef struct {
  fs_world world;
  fermisolve_choices choices;
} fs_placement;

void fs_print_banner(const fs_report *report, const fs_placement *placements, int count);
void fs_print_progress(FILE *out, const fs_report *report, int64_t solved, double seconds,
                       const fs_shared_mesh *mesh);
void fs_print_summary(const fs_report *report, const fs_outcome *outcome);

#endif

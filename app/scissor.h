/* A corrected gap: input.gap and input.scissor. */
#ifndef FS_SCISSOR_H
#define FS_SCISSOR_H

#include "engine/engine.h"
#include "io/input.h"

/* Finds the band edges of the job's systems in a run of its own, at kT = 0. The input then moves their levels
 * as it reads them. */
int fs_find_scissors(fs_engine *engine, const fs_job *job, fs_input *input);

/* Refuses the delivered systems that have no gap to correct. */
void fs_mark_gapless(const fs_input *input, const fs_job *job, const fs_delivery *delivery);

#endif

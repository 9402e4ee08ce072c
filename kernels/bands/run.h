/* Runs a job whose systems are band models. Nothing is read: each thread takes a system, makes its model
 * and its levels, and solves it. So memory is set by the threads and the mesh, and not by the systems. */
#ifndef FS_BANDS_RUN_H
#define FS_BANDS_RUN_H

#include "engine/engine.h"

/* Refuses what a band model cannot be combined with. */
int fs_check_interpolation(const fermisolve_problem *problem);

/* Only the run's `validate` and `sharing` are used, and not the job's source. */
int fs_run_band_models(fs_engine *engine, const fs_job *job, const fermisolve_interpolation *how,
                       const fermisolve_run *asked, fermisolve_timing *timing,
                       fermisolve_validation *validation);

#endif

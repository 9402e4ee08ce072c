/* Solving in host memory. */
#ifndef FS_CPU_H
#define FS_CPU_H

#include "cpu/ladder.h"
#include "engine/pool.h"

/* The instruction set in use, such as "AVX2". */
const char *fs_cpu_vector_name(void);

/* `ladder` is NULL or the system's own. A very long system borrows the pool's threads. */
void fs_cpu_solve(const fs_system *system, const fs_method *method, const fs_ladder *ladder, fs_pool *pool,
                  fermisolve_result *result);

/* Returns false if the system has bad values or no weight. */
bool fs_cpu_survey(const fs_system *system, const fs_method *method, fs_outline *outline);

/* Solves a whole batch where it lies, on the pool's threads, with the CPU or the reference backend. */
int fs_host_solve_batch(const fs_batch *batch, int backend, fs_pool *pool);

#endif

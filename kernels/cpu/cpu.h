/* Solving in host memory. */
#ifndef FS_CPU_H
#define FS_CPU_H

#include "common.h"
#include "numerics/batch.h"
#include <stdatomic.h>

/* The solver, compiled for one instruction set. It solves a batch's items on the calling thread, but a very
 * long system borrows the pool's. It returns FS_STOPPED between two points once `stop`, which may be NULL, is
 * set. */
typedef struct {
  const char *name;
  int (*solve)(const fs_batch *batch, fs_pool *pool, const atomic_bool *stop);
} fs_cpu_solver;

/* The other parts of the solver that is being compiled. */
#ifdef FS_CPU_SOLVER
int FS_CPU_TETRAHEDRA(const fs_batch *batch, const atomic_bool *stop);
int FS_CPU_DEFECTS(const fs_batch *batch, fs_pool *pool, const atomic_bool *stop);
#endif

extern const fs_cpu_solver fs_cpu_generic, fs_cpu_avx2, fs_cpu_avx512;

/* Solves a whole batch where it lies, on the pool's threads, with the CPU or the reference backend. */
int fs_host_solve_batch(const fs_batch *batch, int backend, fs_pool *pool);

#endif

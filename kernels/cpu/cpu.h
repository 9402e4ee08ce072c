/* Solving in host memory. */
#ifndef FS_CPU_H
#define FS_CPU_H

#include "engine/engine.h"
#include "engine/steps.h"

/* The solver, compiled for one instruction set. It solves a batch's items on the calling thread, but a very
 * long system borrows the pool's. It returns FERMISOLVE_STOPPED between two points once `stop` says so. */
typedef struct {
  const char *name;
  int (*solve)(const fs_batch *batch, fs_pool *pool, fs_stop *stop);
  int (*transport)(const fs_batch *batch, fs_stop *stop);
  void (*pull_back)(const fs_batch *batch, const fermisolve_gradient *gradient, fs_range systems);
  const fs_walker *walker;
} fs_cpu_solver;

extern const fs_cpu_solver fs_cpu_generic, fs_cpu_avx2, fs_cpu_avx512;

/* That of the widest vectors which this machine has. */
const fs_cpu_solver *fs_best_cpu_solver(void);

/* The other parts of the solver that is being compiled. */
#ifdef FS_CPU_SOLVER
int FS_CPU_TETRAHEDRA(const fs_batch *batch, fs_stop *stop);
int FS_CPU_DEFECTS(const fs_batch *batch, fs_pool *pool, fs_stop *stop);
int FS_CPU_TRANSPORT(const fs_batch *batch, fs_stop *stop);
void FS_CPU_PULL_BACK(const fs_batch *batch, const fermisolve_gradient *gradient, fs_range systems);
extern const fs_walker FS_CPU_WALKER;
#endif

/* Processes a whole batch where it lies, on the pool's threads, with the CPU or the reference backend.
 * `methods` and `stop` may be NULL. */
int fs_host_solve_batch(const fs_batch *batch, const fs_system_methods *methods, int backend, fs_pool *pool,
                        fs_stop *stop);

#endif

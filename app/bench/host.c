/* Standard systems in host memory, and how fast that memory is read. */
#include "app/bench/bench.h"

static const fs_recipe standard = {.seed = 1, .levels = FS_STANDARD_LEVELS};

static int fill_standard(void *levels, int64_t system) {
  for (int64_t i = 0; i < standard.levels; i++)
    ((double *)levels)[system * standard.levels + i] =
        fs_synthetic_level(&standard, system, i, standard.levels);
  return 0;
}

double *fs_standard_levels(const fs_bench *bench, int64_t systems) {
  double *levels = fs_allocate(systems * standard.levels, sizeof *levels);
  if (levels) fs_pool_run(bench->pool, systems, fill_standard, levels);
  return levels;
}

fermisolve_problem fs_standard_problem(const double *levels, int64_t systems) {
  const fs_recipe recipe = FS_STANDARD_RECIPE(systems);
  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.systems = systems;
  problem.length = recipe.levels;
  problem.levels = levels;
  problem.electrons.value = recipe.filling * (double)recipe.levels;
  problem.kT.value = recipe.kT;
  return problem;
}

typedef struct {
  fs_pool *pool;
  double *levels;
  int64_t systems;
} memory_read;

/* memchr is the fastest reader that the C library has. No byte here is 0xff, so it looks at every one. */
static int read_system(void *context, int64_t system) {
  const double *levels = ((memory_read *)context)->levels + system * standard.levels;
  return memchr(levels, 0xff, (size_t)standard.levels * sizeof *levels)
             ? fs_fail(FERMISOLVE_ERROR_MEMORY, "memory changed while it was read")
             : 0;
}

static int read_memory(void *context, double *seconds, fermisolve_validation *check) {
  (void)check;
  const memory_read *read = context;
  double start = fs_seconds();
  FS_TRY(fs_pool_run(read->pool, read->systems, read_system, context));
  *seconds = fs_seconds() - start;
  return 0;
}

int fs_bench_host_ceilings(fs_bench *bench) {
  memory_read read = {.systems = bench->quick ? 8 : 4096};
  int64_t bytes = read.systems * standard.levels * 8;
  read.levels = fs_allocate(bytes, 1);
  if (!read.levels) return fs_out_of_memory("the memory benchmark");
  memset(read.levels, 1, (size_t)bytes);
  int error =
      fs_measure(bench, "ceiling: host memory, one thread", NULL, (double)bytes, 0, read_memory, &read);
  read.pool = bench->pool;
  if (!error) error = fs_measure(bench, FS_MEMORY_ROW, NULL, (double)bytes, 0, read_memory, &read);
  free(read.levels);
  return error;
}

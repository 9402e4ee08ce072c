/* What the benchmark's groups share. */
#ifndef FS_BENCH_H
#define FS_BENCH_H

#include "app/synthetic.h"
#include "common.h"
#include <limits.h>
#include <stdio.h>

typedef struct {
  char name[80];
  double seconds, spread; /* the median, and (slowest - fastest) / median */
  double bytes, solves;   /* in one repeat */
  char baseline[80];      /* the row it is compared with, or empty */
  double ratio;           /* its rate over the baseline's */
  fermisolve_validation validation;
} fs_row;

enum { FS_MOST_ROWS = 512, FS_MOST_REPEATS = 100 };

typedef struct {
  bool quick, gpu;
  int64_t repeats, threads, steps, stream_bytes;
  char input[PATH_MAX], output[PATH_MAX]; /* scratch files */
  fs_pool *pool;
  int count;
  fs_row rows[FS_MOST_ROWS];
} fs_bench;

/* One repeat. It sets *seconds, and on the warm-up, where `check` is not NULL, compares with the reference.
 */
typedef int (*fs_trial)(void *context, double *seconds, fermisolve_validation *check);

/* Warms up, repeats, and adds and prints a row. It is compared with the row named `baseline`, if that was
 * run: by solves per second if both solve, and else by bytes per second. */
int fs_measure(fs_bench *bench, const char *name, const char *baseline, double bytes, double solves,
               fs_trial trial, void *context);

/* The same for a ceiling, which gets its fastest repeat: a disturbed one would flatter every other row. */
int fs_measure_ceiling(fs_bench *bench, const char *name, double bytes, fs_trial trial, void *context);

/* Adds a row that compares a measured one with another baseline. */
void fs_compare(fs_bench *bench, const char *name, const char *baseline);

/* Prints the geometric mean and the least of the ratios to that baseline. */
void fs_summarise(const fs_bench *bench, const char *baseline);

/* A new array of standard systems. */
double *fs_standard_levels(const fs_bench *bench, int64_t systems);
fermisolve_problem fs_standard_problem(const double *levels, int64_t systems);

/* Writes a density of states like silicon's to bench->input. */
int fs_write_semiconductor(const fs_bench *bench);

/* Runs the program's own pipeline on bench->input, and measures /timing/pipeline. The settings are overrides:
 * one on each line, or if there is only one line one in each word. */
int fs_measure_run(fs_bench *bench, const char *name, const char *baseline, double bytes, double solves,
                   const char *settings);

/* The same for a run that writes that many bytes, beside one process that only writes them. */
int fs_measure_writing(fs_bench *bench, const char *what, int64_t bytes, const char *settings);

/* The whole run, with default validation and with none. */
int fs_measure_validation(fs_bench *bench, const char *name, double bytes, const char *settings);

/* Measures many copies of one system on a mesh, resident on the GPU. Their mu must be `mu`. */
int fs_measure_meshes_on_gpu(fs_bench *bench, const fermisolve_problem *one, double mu, const char *baseline);

#define FS_PINNED_ROW "ceiling: pinned host to device"
#define FS_NAIVE_ROW "naive port, 256 threads"
#define FS_MEMORY_ROW "ceiling: host memory, all threads"

int fs_bench_gpu_trajectories(fs_bench *bench);
int fs_bench_cpu_trajectories(fs_bench *bench);
int fs_bench_host_ceilings(fs_bench *bench);
int fs_bench_files(fs_bench *bench);
int fs_bench_streams(fs_bench *bench);
int fs_bench_gzip(fs_bench *bench);
int fs_bench_sweeps(fs_bench *bench);
int fs_bench_growth(fs_bench *bench);
int fs_bench_meshes(fs_bench *bench);
int fs_bench_hamiltonians(fs_bench *bench);
int fs_bench_resident(fs_bench *bench);
int fs_bench_grid(fs_bench *bench);
int fs_bench_transfers(fs_bench *bench);
int fs_bench_library(fs_bench *bench);

#endif

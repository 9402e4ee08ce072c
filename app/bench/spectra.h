/* The benchmark's real spectra, and trajectories made from them. */
#ifndef FS_BENCH_SPECTRA_H
#define FS_BENCH_SPECTRA_H

#include "app/bench/bench.h"

typedef struct {
  char name[32];
  fermisolve_problem problem; /* of one system; it owns its levels, which its weights follow */
} fs_spectrum;

enum { FS_SPECTRA = 13, FS_DENSE_GAP = 10, FS_SHORTEST_SPECTRUM = 96 };

/* The caller frees spectrum->problem.levels, after an error too. */
int fs_make_spectrum(const fs_bench *bench, int number, fs_spectrum *spectrum);

/* Measures a batch of frames without properties and then with them. */
int fs_measure_trajectory(fs_bench *bench, const char *backend, const char *name, const char *ceiling,
                          fermisolve_problem *frames, fs_trial trial, void *context);

#endif

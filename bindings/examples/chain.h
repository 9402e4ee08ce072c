/* A chain with two sites in its cell, whose energies are +delta and -delta, and a hopping of 1 between
 * neighbours. Its bands are -E and +E, with E = sqrt(delta^2 + 4 cos^2(k / 2)). */
#ifndef CHAIN_H
#define CHAIN_H

#include <fermisolve.h>
#include <math.h>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
extern "C" {
#else
#define ANYWHERE
#endif

enum { CHAINS = 3, KPOINTS = 100000, BANDS = 2, SITES = 2, LEVELS = KPOINTS * BANDS };

/* Fills in level i of a piece, and its weight on each site. Chain number c has delta = c. */
static inline ANYWHERE void make_level(const fermisolve_piece *piece, int64_t i) {
  const int64_t level = piece->range.first + i;
  const int64_t chain = level / LEVELS;
  const int64_t kpoint = level % LEVELS / BANDS;
  const double delta = (double)chain;
  const double half_k = 3.141592653589793 * ((double)kpoint + 0.5) / KPOINTS;
  const double energy = (level % BANDS ? 1 : -1) * hypot(delta, 2 * cos(half_k));
  ((double *)piece->levels)[i] = energy;
  piece->channels[0][i * SITES] = (1 + delta / energy) / 2;
  piece->channels[0][i * SITES + 1] = (1 - delta / energy) / 2;
}

/* chain_on_gpu.cu: a source's fill_device. */
int fill_on_gpu(void *state, const fermisolve_piece *piece, void *stream);

#ifdef __CUDACC__
}
#endif
#endif

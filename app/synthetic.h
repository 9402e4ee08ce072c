/* Seeded spectra. A level depends only on its place, so any thread or GPU can make any part. */
#ifndef FS_SYNTHETIC_H
#define FS_SYNTHETIC_H

#include "common.h"

typedef enum { FS_SHUFFLED, FS_SORTED, FS_BAND_BY_BAND } fs_arrangement;

typedef struct {
  int64_t seed, systems, levels;
  int arrangement;
  double gap, kT, filling;
  bool weights, ragged, single;
  int64_t gzip; /* the level, or 0 */
} fs_recipe;

/* The standard system: 64,000 levels uniform on [0, 1], half filled, at kT = 0.025. */
enum { FS_STANDARD_LEVELS = 64000 };
#define FS_STANDARD_RECIPE(count)                                                                            \
  ((fs_recipe){.seed = 1, .systems = (count), .levels = FS_STANDARD_LEVELS, .kT = 0.025, .filling = 0.5})

FS_CONSTANT uint64_t fs_scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31;
}

/* Uniform on [0, 1). */
FS_CONSTANT double fs_random(int64_t seed, int64_t stream, int64_t index) {
  uint64_t bits = fs_scramble(fs_scramble(fs_scramble((uint64_t)seed) + (uint64_t)stream) +
                              (uint64_t)index * 0x9e3779b97f4a7c15U);
  return (double)(bits >> 11) * 0x1p-53;
}

/* Band by band is 64 overlapping bands, one after another. A gap opens above the first half of the levels. */
FS_CONSTANT double fs_synthetic_level(const fs_recipe *recipe, int64_t system, int64_t index,
                                      int64_t length) {
  double u = fs_random(recipe->seed, system, index);
  int64_t band = index * 64 / length;
  bool upper = index >= length / 2;
  if (recipe->arrangement == FS_SORTED)
    u = ((double)index + u) / (double)length;
  else if (recipe->arrangement == FS_BAND_BY_BAND)
    u = ((double)band + 8 * u) / 71;
  else if (recipe->gap > 0)
    u = (u + upper) / 2;
  if (!(recipe->gap > 0 && upper)) return u;
  const double overlap = recipe->arrangement == FS_BAND_BY_BAND ? 7.0 / 71 : 0;
  return u + recipe->gap + overlap;
}

/* A level in one frame of a trajectory: the frame is strained by up to 2% and shifted by up to 0.5 eV, and
 * each level is shaken by up to 1 meV. */
FS_CONSTANT double fs_frame_level(double level, int64_t frame, int64_t index) {
  return level * (0.98 + 0.04 * fs_random(3, 0, frame)) + (fs_random(3, 1, frame) - 0.5) +
         0.002 * (fs_random(4, frame, index) - 0.5);
}

FS_CONSTANT double fs_synthetic_weight(const fs_recipe *recipe, int64_t index) {
  return 0.5 + fs_random(recipe->seed, -1, index);
}

#endif

/* Which of a system's levels make up a sample.
 *
 * The system is cut into *runs* of neighbours. A sample takes the first run, and then always the one that is
 * a *stride* further on, wrapping round at the end. So a sample contains every smaller one. A stride near the
 * golden section spreads the runs evenly, which suits sorted levels. */
#ifndef FS_SAMPLE_H
#define FS_SAMPLE_H

#include "numerics/batch.h"

/* A stride is given as a fraction of the system, in units of 2^-32. */
#define FS_GOLDEN_STRIDE 2654435769U

/* A run has 2^bits levels: in a long system the 8 that memory delivers together. */
FS_CONSTANT int fs_sample_run_bits(int length) {
  return length > 4096 ? 3 : 0;
}

/* By Stein's method, since a GPU divides slowly. The second number must be odd. */
FS_INLINE uint32_t fs_greatest_common_divisor(uint32_t any, uint32_t odd) {
  while (any) {
    any >>= fs_trailing_zeros(any);
    const uint32_t smaller = any < odd ? any : odd;
    const uint32_t larger = any < odd ? odd : any;
    any = larger - smaller;
    odd = smaller;
  }
  return odd;
}

/* Most systems list each k-point's bands in turn, and a stride that fell in step with those would keep
 * finding the same bands. Their number divides the length. So a whole number of runs that has no factor in
 * common with the length visits all bands equally often. This is the first such stride from the golden one
 * on. Up to 256 levels it saves no reading, so those systems are spared the search. */
FS_INLINE uint32_t fs_sample_stride(int length) {
  if (length <= 256) return FS_GOLDEN_STRIDE;
  const uint32_t runs = (uint32_t)length >> fs_sample_run_bits(length);
  uint32_t stride = (uint32_t)((uint64_t)FS_GOLDEN_STRIDE * runs >> 32) | 1;
  while (fs_greatest_common_divisor((uint32_t)length, stride) > 1) stride += 2;
  return (uint32_t)(0x1p32 * stride / runs) + 1;
}

/* The index of level j of a sample. */
FS_INLINE int fs_sample_index(const fs_system *system, int j) {
  const int run_bits = fs_sample_run_bits((int)system->length);
  const uint32_t runs = (uint32_t)system->length >> run_bits;
  const int strides = j >> run_bits;
  const uint32_t fraction_of_system = (uint32_t)strides * system->sample_stride;
  const int run = (int)((uint64_t)fraction_of_system * runs >> 32);
  const int within_run = j - (strides << run_bits);
  return (run << run_bits) + within_run;
}

#endif

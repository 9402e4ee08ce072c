/* The CPU's passes over a run of levels. vector.c is compiled once for each instruction set. */
#ifndef FS_VECTOR_H
#define FS_VECTOR_H

#include "numerics/pass.h"

/* A tile is summed in lanes, and tiles one after another. It has under 1,000 levels, so that the product in
 * fs_fermi_level cannot overflow when the lanes are joined. */
enum { FS_TILE = 60 * FS_LANES };

typedef struct {
  const char *name;
  /* Over levels [first, end) of the system, or of its sample. */
  void (*pass)(fs_pass pass, fs_family family, const fs_request *request, const fs_system *system,
               int64_t first, int64_t end, double *sums);
  void (*occupations)(fs_family family, const fs_request *request, const fs_system *system, int64_t first,
                      int64_t end);
} fs_vector_unit;

extern const fs_vector_unit fs_vector_generic, fs_vector_avx2, fs_vector_avx512;

#endif

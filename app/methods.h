/* An input's smearings, meshes and defects, checked and prepared for the engine. */
#ifndef FS_METHODS_H
#define FS_METHODS_H

#include "engine/engine.h"
#include "io/input.h"
#include "tetrahedra/mesh.h"

/* It starts zeroed, and is to be freed after an error too. */
typedef struct {
  int64_t count;
  fs_method *each;
  fs_mesh *meshes;
  fs_defects defects;
} fs_methods;

int fs_methods_prepare(fs_methods *methods, const fs_input *input);
void fs_methods_free(fs_methods *methods);

/* All of the input as a batch, with the per-system columns that are loaded by now. */
int fs_whole_batch(const fs_methods *methods, const fs_input *input, fs_batch *whole);

#endif

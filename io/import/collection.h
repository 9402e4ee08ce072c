/* Turns DFT runs into the systems of one ragged input file. */
#ifndef FS_COLLECTION_H
#define FS_COLLECTION_H

#include "io/import/native.h"

typedef struct {
  fs_list levels, weights, ends, electrons, kT, volume, native_mu;
  fs_strings names;
  int smearing, order;
} fs_collection;

/* Adds one system, or two for a run with two Fermi levels. The collection starts zeroed. */
int fs_collection_add(fs_collection *collection, const char *name, const fs_native *run);
int fs_collection_write(const fs_collection *collection, hid_t file);
void fs_collection_free(fs_collection *collection);

#endif

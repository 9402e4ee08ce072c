/* Writes imported systems as one ragged input file. */
#ifndef FS_COLLECTION_H
#define FS_COLLECTION_H

#include "io/import/systems.h"

typedef struct {
  const fs_imported_system **systems;
  int64_t count, levels;
  int smearing, order; /* of all, unless they differ */
  bool differ, any_fixed;
  bool kelvin; /* the user gave the width as a temperature */
  fs_warnings warnings, notes;
} fs_collection;

/* The collection starts zeroed, and borrows the file's systems. */
int fs_collection_add(fs_collection *collection, const fs_imported_file *file);

/* The format version that it needs, and its smearing's name. */
int fs_collection_version(const fs_collection *collection);
const char *fs_collection_smearing(const fs_collection *collection);

int fs_collection_write(const fs_collection *collection, hid_t file);
void fs_collection_free(fs_collection *collection);

#endif

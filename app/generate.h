/* Writing input files. */
#ifndef FS_GENERATE_H
#define FS_GENERATE_H

#include "app/synthetic.h"
#include "engine/engine.h"
#include "io/draft.h"
#include "io/hdf5_support.h"

/* Creates an input file through `write`, whole or not at all. The draft is planned already. */
int fs_write_input(fs_draft *draft, int version,
                   int (*write)(hid_t file, const fs_draft *draft, void *context), void *context);

int fs_generate(const char *path, const fs_recipe *recipe);

#endif

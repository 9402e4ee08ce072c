/* Writing seeded input files. */
#ifndef FS_GENERATE_H
#define FS_GENERATE_H

#include "app/synthetic.h"
#include "io/write_input.h"

int fs_generate(const char *path, const fs_recipe *recipe);

#endif

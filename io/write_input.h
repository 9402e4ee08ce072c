/* Writing an input file. */
#ifndef FS_WRITE_INPUT_H
#define FS_WRITE_INPUT_H

#include "io/draft.h"
#include "io/hdf5_support.h"

/* Adds a new file's datasets. It may write reserved ones through the draft's descriptor. */
typedef int (*fs_input_filler)(hid_t file, const fs_draft *draft, void *context);

/* Creates an input file of that format version, whole or not at all. The draft is planned already. */
int fs_write_input(fs_draft *draft, int version, fs_input_filler fill, void *context);

#endif

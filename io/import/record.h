/* The record of a run that a fit and the search for its symmetry need. */
#ifndef FS_IMPORT_RECORD_H
#define FS_IMPORT_RECORD_H

#include "io/import/native.h"
#include "io/run_record.h"

/* Fills a zeroed record. Each part of a split run has the same. `program` may be NULL. */
int fs_make_run_record(const fs_native *run, const char *program, fs_run_record *record);

#endif

/* Turning a rank's results into the bytes of the report's datasets. */
#ifndef FS_WRITER_H
#define FS_WRITER_H

#include "io/fields.h"
#include "io/tally.h"

/* Where bytes go. `done` follows all of its items' bytes. */
typedef struct {
  void *target;
  int (*write)(void *target, const void *data, int64_t bytes, int64_t offset);
  int (*done)(void *target, fs_range items);
} fs_sink;

/* The columns that a writer needs start with these. One for each field follows. */
enum {
  FS_STATUS_COLUMN,
  FS_WARNINGS_COLUMN,
  FS_VBM_COLUMN,
  FS_FIELD_COLUMNS,
  FS_MOST_COLUMNS = FS_FIELD_COLUMNS + FS_MOST_FIELDS
};

/* Small runs of results wait for more to join them, so that writes are large. */
typedef struct {
  const fs_input *input;
  fs_places places;
  fs_sink sink;
  fs_tally tally;

  const char *column_names[FS_MOST_COLUMNS]; /* what the job is to deliver */
  int column_count;

  fermisolve_column waiting_columns[FS_MOST_COLUMNS];
  fermisolve_delivery waiting; /* its entry_stride is the most items that it can hold */
  double waiting_since;
  double *cells; /* of the waiting columns */
  double *block; /* for values on their way to the file */
} fs_writer;

/* The writer must not move, and is to be freed after an error too. Its fields get their places later. */
int fs_writer_init(fs_writer *writer, const fs_input *input, fs_sink sink);
void fs_writer_free(fs_writer *writer);

/* Writes the delivery, or keeps a copy of it waiting. */
int fs_writer_put(fs_writer *writer, const fermisolve_delivery *delivery);

/* Writes what has waited for that many seconds. */
int fs_writer_flush(fs_writer *writer, double patience);

#endif

/* Turning a rank's results into the bytes of the report's datasets. */
#ifndef FS_REPORT_RESULTS_H
#define FS_REPORT_RESULTS_H

#include "io/input.h"

/* A float64 dataset of results: one of the library's columns or lists, or what follows from one. */
typedef struct {
  char name[32];
  int column;          /* or with `entries` the list */
  int entries;         /* of its last axis, or 0 */
  fs_input_number per; /* the volume or the area that it is divided by, or 0 */
  enum {
    FS_PLAIN,
    FS_GAP,
    FS_IN_EV,
    FS_EDGE
  } kind;     /* less vbm; converted; or from the defects' vbm, once for each system */
  int64_t at; /* its place in the file */
} fs_field;

enum { FS_MOST_FIELDS = 40, FS_STATUS_LIMIT = 32 };

/* Where results lie in the file. It holds no pointers, so that ranks can share it. */
typedef struct {
  fs_field fields[FS_MOST_FIELDS];
  int field_count;
  int64_t status_at, occupations_at;
} fs_places;

/* The datasets that an input's report has, with no places yet, and the results that they need. */
fs_places fs_choose_fields(const fs_input *input);
fs_columns fs_report_columns(const fs_input *input);
int64_t fs_field_bytes(const fs_input *input, const fs_field *field);

/* What a system's results may suggest was not meant. */
enum { FS_MISSED_GAP, FS_HOST_WITHOUT_GAP, FS_VBM_ELSEWHERE, FS_DOUBTS };

typedef struct {
  int64_t statuses[FS_STATUS_LIMIT];
  struct {
    int64_t count, first; /* systems */
  } doubts[FS_DOUBTS];
} fs_tally;

void fs_tally_merge(fs_tally *into, const fs_tally *other);
void fs_warn_of_doubts(const fs_input *input, const fs_tally *tally);

/* Where bytes go. `done` follows all of its items' bytes. */
typedef struct {
  void *target;
  int (*write)(void *target, const void *data, int64_t bytes, int64_t offset);
  int (*done)(void *target, fs_range items);
} fs_sink;

/* Small runs of results wait for more to join them, so that writes are large. */
typedef struct {
  const fs_input *input;
  fs_places places;
  fs_sink sink;
  fs_tally tally;
  fs_table waiting;
  fs_range waiting_items;
  double waiting_since;
  double *block;
} fs_writer;

/* The writer is to be freed after an error too. Its places are set later. */
int fs_writer_init(fs_writer *writer, const fs_input *input, fs_sink sink);
void fs_writer_free(fs_writer *writer);

/* `occupations` are those of `levels`, or NULL. */
int fs_writer_put(fs_writer *writer, fs_range items, const fs_table *results, fs_range levels,
                  const double *occupations);

/* Writes what has waited for that many seconds. */
int fs_writer_flush(fs_writer *writer, double patience);

#endif

/* A report's file. It grows as NAME.partial, which is also the checkpoint, and is renamed last.
 *
 * All datasets are laid out at the start, and every status says "not converged". Results then go in as plain
 * bytes, and a bit for each item is set only after its results are on disk, so the partial file is sound
 * whenever the process is killed. */
#ifndef FS_REPORT_H
#define FS_REPORT_H

#include "io/draft.h"
#include "io/fields.h"
#include "io/tally.h"

/* What one rank did, and where. */
typedef struct {
  double wall;
  fermisolve_timing timing;
  int64_t sent; /* bytes, to rank 0 */
  char host[64], device[128];
} fs_rank_record;

typedef struct {
  const fs_input *input;
  fs_draft draft;
  char *fingerprint;
  const char *hardware;
  fs_places places;
  int64_t done_at, token_at;      /* in the file */
  unsigned char *done;            /* a bit for each item */
  int64_t finished, resumed;      /* items, in all and from an earlier run */
  fs_tally tally;                 /* the earlier run's statuses, until the ranks' are added */
  int64_t dirty_first, dirty_end; /* bytes of `done` that the file lacks */
  bool shared;                    /* every rank writes its own results */
} fs_report;

/* Lays out a new file and claims its space, unless the config says to resume and there is an earlier one. The
 * report starts zeroed, and is to be closed after an error too. */
int fs_report_begin(fs_report *report, const fs_input *input);

/* Makes the new file the partial report, or takes up the earlier one. `hardware` names what computes the
 * results. */
int fs_report_open(fs_report *report, const char *hardware);

/* The items without results, in order, in a new array. */
int fs_report_unfinished(const fs_report *report, fs_range **ranges, int64_t *count);

/* The size of all its results. */
int64_t fs_report_bytes(const fs_report *report);

/* Writes bytes of the partial report. */
int fs_report_write(const fs_report *report, const void *data, int64_t bytes, int64_t offset);

enum { FS_TOKEN_BYTES = 16 };

/* What lets another process find the partial report, and know it from a copy. */
typedef struct {
  char path[FS_DRAFT_NAME];
  int64_t at;
  unsigned char bytes[FS_TOKEN_BYTES];
} fs_token;

/* Writes random bytes to the partial report, and describes them. */
int fs_report_leave_token(const fs_report *report, fs_token *token);

/* Opens the file that has the token. After an error *descriptor is -1. */
int fs_open_by_token(const fs_token *token, int *descriptor);

/* Notes items whose bytes are written, and if another process wrote them, on disk. */
void fs_report_mark(fs_report *report, fs_range items);

/* Makes what was marked so far survive a crash. */
int fs_report_checkpoint(fs_report *report);

/* Refuses an input that is no longer what the run began with. */
int fs_report_check_input(const fs_report *report);

/* Adds the record of the run and gives the report its name. If that fails, it is still a checkpoint. */
int fs_report_publish(fs_report *report, const fs_rank_record *ranks, int count,
                      const fermisolve_validation *validation);

void fs_report_close(fs_report *report, bool keep_partial);

/* report_layout.c and report_record.c: what is written through HDF5 before the results, and after them. */
int fs_report_lay_out(hid_t file, const fs_report *report);
int fs_report_add_record(hid_t file, const fs_report *report, const fs_rank_record *ranks, int count,
                         const fermisolve_validation *validation);

#endif

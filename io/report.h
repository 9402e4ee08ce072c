/* A report's file. It grows as NAME.partial, which is also the checkpoint, and is renamed last.
 *
 * All datasets are laid out at the start. Results then go in as plain bytes, and a bit for each item is set
 * only after its results are on disk, so the partial file is sound whenever the process is killed. */
#ifndef FS_REPORT_H
#define FS_REPORT_H

#include "io/draft.h"
#include "io/results.h"

typedef struct {
  double wall;
  fs_timing timing;
  int64_t sent; /* bytes, to rank 0 */
  char host[64], device[128];
} fs_rank_record;

typedef struct {
  int64_t checked;
  double mu, energy, entropy; /* the largest differences from the reference */
  double share;               /* the largest of any difference over its allowance */
} fs_validation;

typedef struct {
  const fs_input *input;
  fs_draft draft;
  char *fingerprint;
  const char *hardware;
  fs_places places;
  int64_t done_at, token_at;
  unsigned char *done;
  int64_t finished, resumed;      /* items, in all and from an earlier run */
  fs_tally tally;                 /* the earlier run's statuses, until the ranks' are added */
  int64_t dirty_first, dirty_end; /* bytes of `done` that the file lacks */
  bool shared;                    /* every rank writes its own results */
} fs_report;

/* Lays out a new file and claims its space, unless the config says to resume and there is an earlier one. The
 * report starts zeroed, and is to be closed after an error too. */
int fs_report_begin(fs_report *report, const fs_input *input, const char *config_path);

/* Makes the new file the partial report, or takes up the earlier one. `hardware` names what computes the
 * results. */
int fs_report_open(fs_report *report, const char *hardware);

/* The items without results, in order, in a new array. */
int fs_report_unfinished(const fs_report *report, fs_range **ranges, int64_t *count);

/* Of all its results. */
int64_t fs_report_bytes(const fs_report *report);

enum { FS_TOKEN_BYTES = 16 };

/* What lets another process find the partial report, and know it from a copy. */
typedef struct {
  char path[FS_DRAFT_NAME];
  int64_t at;
  unsigned char bytes[FS_TOKEN_BYTES];
} fs_token;

int fs_report_leave_token(const fs_report *report, fs_token *token);
int fs_find_token(const fs_token *token);

/* Notes items whose bytes are written, and if another process wrote them, on disk. */
void fs_report_mark(fs_report *report, fs_range items);

/* Makes what was marked so far survive a crash. */
int fs_report_checkpoint(fs_report *report);

/* Refuses an input that is no longer what the run began with. */
int fs_report_check_input(const fs_report *report);

/* Adds the record of the run and gives the report its name. If that fails, it is still a checkpoint. */
int fs_report_publish(fs_report *report, const fs_rank_record *ranks, int count,
                      const fs_validation *validation);

void fs_report_close(fs_report *report, bool keep_partial);

/* report_axes.c: a sweep's axes, as dimension scales. The last two are those of the defects' lists. */
enum { FS_MOST_AXES = 5 };

typedef struct {
  int rank;
  hsize_t shape[FS_MOST_AXES];
  hid_t scales[FS_MOST_AXES + FS_LISTS];
} fs_axes;

int fs_write_axes(hid_t file, const fs_input *input, fs_axes *axes);

/* To the first `rank` axes of a dataset, if there is one, and to a list's last one unless that is -1. */
void fs_attach_scales(hid_t file, const char *path, const fs_axes *axes, int rank, int list);

/* Does nothing for NULL values. The unit may be NULL too. */
int fs_write_values(hid_t file, const char *path, int64_t count, const double *values, const char *unit);

/* report_layout.c and report_record.c: what is written through HDF5 before the results, and after them. */
int fs_report_lay_out(hid_t file, const fs_report *report);
int fs_report_add_record(hid_t file, const fs_report *report, const fs_rank_record *ranks, int count,
                         const fs_validation *validation);

#endif

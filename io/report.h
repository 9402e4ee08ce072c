/* Writing a report. It grows as NAME.partial, which is also the checkpoint, and is renamed last.
 *
 * All datasets are laid out at the start. Results then go in by pwrite alone, and a bit for each item is set
 * only after its results are on disk, so the partial file is sound whenever the process is killed. */
#ifndef FS_REPORT_H
#define FS_REPORT_H

#include "io/draft.h"
#include "io/input.h"

/* A float64 dataset of results: one of the library's columns, or what follows from one. */
typedef struct {
  char name[32];
  int column;
  fs_input_number per; /* the volume or the area that it is divided by, or 0 */
  bool gap;            /* the column less vbm */
  int64_t at;          /* its place in the file */
} fs_field;

enum { FS_MOST_FIELDS = 40, FS_STATUS_LIMIT = 32 };

typedef struct {
  double wall;
  fs_timing timing;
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
  fs_field fields[FS_MOST_FIELDS];
  int field_count;
  int64_t status_at, occupations_at, done_at; /* places in the file */
  unsigned char *done;
  int64_t finished, resumed;             /* items, in all and from an earlier run */
  int64_t missed_gaps, first_missed_gap; /* systems whose count nearly closes a shell */
  int64_t dirty_first, dirty_end;        /* bytes of `done` that the file lacks */
} fs_report;

/* Starts a partial report, or takes up an earlier one if the config says to resume. `hardware` names what
 * computes the results. The report starts zeroed, and is to be closed after an error too. */
int fs_report_open(fs_report *report, const fs_input *input, const char *config_path, const char *hardware);

/* The items without results, in order, in a new array. */
int fs_report_unfinished(const fs_report *report, fs_range **ranges, int64_t *count);

/* An item's occupations must be put before its results. */
int fs_report_put_occupations(fs_report *report, fs_range levels, const double *occupations);
int fs_report_put_results(fs_report *report, fs_range items, const fs_table *results);

/* Makes what was put so far survive a crash. */
int fs_report_checkpoint(fs_report *report);

int fs_report_count_statuses(const fs_report *report, int64_t counts[FS_STATUS_LIMIT]);

/* Refuses an input that is no longer what the run began with. */
int fs_report_check_input(const fs_report *report);

/* Adds the record of the run and gives the report its name. If that fails, it is still a checkpoint. */
int fs_report_publish(fs_report *report, const fs_rank_record *ranks, int count,
                      const fs_validation *validation);

void fs_report_close(fs_report *report, bool keep_partial);

/* report_layout.c: the HDF5 structure. */
uint32_t fs_report_columns(const fs_input *input); /* those that it needs, as in an fs_table */
void fs_report_choose_fields(fs_report *report);
int fs_report_lay_out(hid_t file, const fs_report *report);
int fs_report_add_record(hid_t file, const fs_report *report, const fs_rank_record *ranks, int count,
                         const fs_validation *validation);

#endif

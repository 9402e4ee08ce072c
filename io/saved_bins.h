/* The bins of a long pass over a mesh, saved beside the report in the folder NAME.partial.bins, so that a run
 * can resume in the middle of one system. Each file's name holds the run's fingerprint, so no other run can
 * take it for its own. */
#ifndef FS_SAVED_BINS_H
#define FS_SAVED_BINS_H

#include "io/report.h"

/* These two are those of fermisolve_mesh_sharing, for a report that is open. Only a run that resumes recalls.
 */
int fs_save_bins(const fs_report *report, uint64_t key, const void *data, int64_t bytes);
int fs_recall_bins(const fs_report *report, uint64_t key, void *data, int64_t bytes);

/* Deletes those of this run, and the folder if that leaves it empty. */
void fs_discard_bins(const fs_report *report);

#endif

/* Writing a file so that it appears whole or not at all. */
#ifndef FS_DRAFT_H
#define FS_DRAFT_H

#include "common.h"
#include "io/files.h"

enum { FS_DRAFT_NAME = PATH_MAX + 32 };

/* A file that is built under another name beside its final one. It is locked against other runs. */
typedef struct {
  int descriptor;
  bool open;
  char path[PATH_MAX];         /* final */
  char partial[FS_DRAFT_NAME]; /* path.partial: whole as a file, but with results missing */
  char fresh[FS_DRAFT_NAME];   /* path.partial.new: not yet whole */
  char undo[FS_DRAFT_NAME]; /* path.partial.undo: what restores the partial file while it is being finished */
  char lock[FS_DRAFT_NAME]; /* path.partial.lock: locked in its place, while others write to it */
  int lock_descriptor;      /* or 0 */
  const char *present;      /* its name now */
} fs_draft;

/* Works out the names, and refuses a path that could not take the file or holds a DFT program's own. Touches
 * nothing. */
int fs_draft_plan(fs_draft *draft, const char *path);

/* Whether writing the draft would replace that file. */
bool fs_draft_threatens(const fs_draft *draft, const char *other);

/* Opens draft->fresh, creating it, or an existing draft->partial. */
int fs_draft_open(fs_draft *draft, const char *name);

/* Moves the lock to a file of its own. On a network file system, the writers' locks would wait for it
 * forever. */
int fs_draft_share(fs_draft *draft);

/* Claims disk space for the file as it stands and a little more, so that a full disk shows now. It takes none
 * if it cannot have all. */
int fs_draft_claim_space(const fs_draft *draft);

/* Fails if the file no longer has its name, which may be another run's by now. */
int fs_draft_check(const fs_draft *draft);

int fs_draft_sync(const fs_draft *draft);

/* Flushes the file to disk and gives it another of its names. */
int fs_draft_move(fs_draft *draft, const char *name);

/* Saves all of the partial file but the `fixed` byte ranges, so that fs_draft_undo can take back any changes
 * to the rest, even in a later run. */
int fs_draft_prepare_undo(const fs_draft *draft, const fs_range *fixed, int count);

/* Does nothing if there is nothing to take back. */
int fs_draft_undo(const fs_draft *draft);

/* Gives an earlier run's partial file a name that is free. */
int fs_draft_set_aside(const fs_draft *draft, char name[FS_DRAFT_NAME]);

/* Deletes the file unless it has its final name, or is a partial one and `keep_partial` is set. If its name
 * has passed to another file, it deletes nothing. */
void fs_draft_close(fs_draft *draft, bool keep_partial);

#endif

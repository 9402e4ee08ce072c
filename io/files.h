/* Plain file access, and writing a file so that it appears whole or not at all. */
#ifndef FS_FILES_H
#define FS_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* Transfer every byte or fail. `path` is for the message. */
int fs_read_at(int descriptor, void *data, int64_t bytes, int64_t offset, const char *path);
int fs_write_at(int descriptor, const void *data, int64_t bytes, int64_t offset, const char *path);

bool fs_same_file(const char *a, const char *b);

/* A file that is built under another name beside its final one. It is locked against other runs. */
typedef struct {
  int descriptor;
  bool open;
  char path[PATH_MAX];         /* final */
  char partial[PATH_MAX + 16]; /* path.partial: whole as a file, but with results missing */
  char fresh[PATH_MAX + 16];   /* path.new: not yet whole */
  const char *present;         /* which of the three it is now */
} fs_draft;

/* Works out the names, and refuses a path that could not take the file. Touches nothing. */
int fs_draft_plan(fs_draft *draft, const char *path);

/* Whether writing the draft would replace that file. */
bool fs_draft_threatens(const fs_draft *draft, const char *other);

/* Opens draft->fresh, creating it, or an existing draft->partial. */
int fs_draft_open(fs_draft *draft, const char *name);

/* Claims disk space for the file as it stands and a little more, so that a full disk shows now. */
int fs_draft_claim_space(const fs_draft *draft);

int fs_draft_sync(const fs_draft *draft);

/* Flushes the file to disk and gives it another of its names. */
int fs_draft_move(fs_draft *draft, const char *name);

/* Deletes the file unless it has its final name, or is a partial one and `keep_partial` is set. */
void fs_draft_close(fs_draft *draft, bool keep_partial);

#endif

/* Finding one file for each run under a folder. */
#ifndef FS_FOLDER_H
#define FS_FOLDER_H

#include "io/import/native.h"

typedef struct {
  char *path;
  const fs_format *format; /* or NULL, for a file to pass over */
  int64_t xml;             /* for pw.x's text: the file whose run it may repeat, or -1 */
} fs_found_file;

/* It starts zeroed. */
typedef struct {
  fs_found_file *files;
  int64_t count;
} fs_found_files;

/* Appends a copy of the path, with no format yet. */
int fs_found_files_add(fs_found_files *found, const char *path);
void fs_found_files_free(fs_found_files *found);

/* Fills an empty list with every file under the folder, in sorted order. Hidden ones are left out. Links are
 * followed, and a file that has several names is listed once, by its own name if it has one there. */
int fs_list_folder(const char *folder, fs_found_files *found, fs_warnings *warnings);

/* The kind of a file that was found and not named, or NULL to pass it over. Many threads may call it at once.
 */
const fs_format *fs_kind_in_folder(const char *path);

/* Clears the format of each file that repeats a run of which another tells more. Whether pw.x's text does so
 * shows only in its levels, so that just gets its `xml`. */
int fs_keep_one_for_each_run(fs_found_files *found);

#endif

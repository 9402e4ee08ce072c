/* Finding one file for each run under a folder. */
#ifndef FS_FOLDER_H
#define FS_FOLDER_H

#include "io/import/native.h"

/* Every file under the folder, in sorted order. Hidden ones are left out. */
int fs_list_folder(const char *folder, fs_strings *paths, fs_warnings *warnings);

/* The kind of a file that was found and not named, or NULL to pass it over. Many threads may call it at once.
 */
const fs_format *fs_kind_in_folder(const char *path);

/* Sets the kind to NULL for each file that repeats a run of which another tells more. */
int fs_keep_one_for_each_run(const fs_strings *paths, const fs_format **kinds);

#endif

/* What a run's results depend on, as lines of "name: value", so that a change can be told and named. */
#ifndef FS_FINGERPRINT_H
#define FS_FINGERPRINT_H

#include "io/input.h"

/* The settings, the program's version and a sample of the input's content, in a new string. Ranks that read
 * copies of one file get the same. With `hardware` it also has that, and the files' time stamps. NULL if
 * memory is short. */
char *fs_fingerprint(const fs_input *input, const char *hardware);

/* Refuses with the first difference. The message has its name, `before`, one value, `between` and the other.
 */
int fs_compare_fingerprints(const char *first, const char *second, const char *before, const char *between);

#endif

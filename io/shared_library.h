/* Libraries that only some work needs. They are loaded then, so that no other run pays for starting them, and
 * a cluster's compute nodes need not have them. */
#ifndef FS_SHARED_LIBRARY_H
#define FS_SHARED_LIBRARY_H

/* Opens the library where the build found it, or else by its file name. Returns NULL, and dlerror() then says
 * why. */
void *fs_open_shared_library(const char *path, int flags);

#endif

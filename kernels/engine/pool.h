/* A parallel loop over threads that start at first use and then wait for more. */
#ifndef FS_POOL_H
#define FS_POOL_H

#include <stdint.h>

typedef struct fs_pool fs_pool;
typedef int (*fs_loop_body)(void *context, int64_t index);

/* `threads` counts the caller. Returns NULL if memory is short, which is a valid pool of one thread. */
fs_pool *fs_pool_create(int threads);
void fs_pool_destroy(fs_pool *pool);
int fs_pool_threads(const fs_pool *pool);

/* Calls body for each index in [0, count) and returns the first error, with its message. While the pool is
 * busy, a further caller (a nested one too) runs its loop alone. */
int fs_pool_run(fs_pool *pool, int64_t count, fs_loop_body body, void *context);

#endif

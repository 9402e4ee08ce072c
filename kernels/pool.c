#include "common.h"
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

struct fs_pool {
  pthread_mutex_t lock;
  pthread_cond_t work, idle;
  pid_t process; /* a forked child has none of the threads */
  bool busy, closing;
  int64_t next, count;
  int running;
  fs_kept_error error;
  fs_loop_body body;
  void *context;

  int wanted, started;
  pthread_t helpers[];
};

/* Runs indices until none is left. Holds the lock on entry and on return. */
static void take_part(fs_pool *pool) {
  pool->running++;
  while (pool->next < pool->count && !pool->error.code) {
    int64_t index = pool->next++;
    pthread_mutex_unlock(&pool->lock);
    int error = pool->body(pool->context, index);
    pthread_mutex_lock(&pool->lock);
    fs_keep_error(&pool->error, error);
  }
  pool->running--;
  if (pool->running == 0) pthread_cond_signal(&pool->idle);
}

static void *help(void *argument) {
  fs_pool *pool = argument;
  fs_use_c_locale();
  pthread_mutex_lock(&pool->lock);
  while (!pool->closing) {
    if (pool->next < pool->count && !pool->error.code)
      take_part(pool);
    else
      pthread_cond_wait(&pool->work, &pool->lock);
  }
  pthread_mutex_unlock(&pool->lock);
  return NULL;
}

fs_pool *fs_pool_create(int threads) {
  fs_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(pthread_t));
  if (!pool) return NULL;
  pthread_mutex_init(&pool->lock, NULL);
  pthread_cond_init(&pool->work, NULL);
  pthread_cond_init(&pool->idle, NULL);
  pool->wanted = threads - 1;
  pool->process = getpid();
  return pool;
}

void fs_pool_destroy(fs_pool *pool) {
  if (pool && pool->process == getpid()) {
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->started; i++) pthread_join(pool->helpers[i], NULL);
  }
  free(pool);
}

int fs_pool_threads(const fs_pool *pool) {
  return pool ? pool->wanted + 1 : 1;
}

/* On true, the caller holds the lock. */
static bool claim(fs_pool *pool) {
  pthread_mutex_lock(&pool->lock);
  const bool was_free = !pool->busy;
  pool->busy = true;
  if (!was_free) pthread_mutex_unlock(&pool->lock);
  return was_free;
}

int fs_pool_run(fs_pool *pool, int64_t count, fs_loop_body body, void *context) {
  if (!pool || count < 2 || pool->wanted < 1 || pool->process != getpid() || !claim(pool)) {
    for (int64_t i = 0; i < count; i++) FS_TRY(body(context, i));
    return 0;
  }
  while (pool->started < pool->wanted && pthread_create(&pool->helpers[pool->started], NULL, help, pool) == 0)
    pool->started++;
  pool->body = body;
  pool->context = context;
  pool->next = 0;
  pool->error.code = 0;
  pool->count = count;
  pthread_cond_broadcast(&pool->work);
  take_part(pool);
  while (pool->running) pthread_cond_wait(&pool->idle, &pool->lock);
  const int error = fs_kept_code(&pool->error);
  pool->count = 0;
  pool->busy = false;
  pthread_mutex_unlock(&pool->lock);
  return error;
}

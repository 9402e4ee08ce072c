/* Ending work early. Any thread may ask whether to stop, but only the one that called the library runs the
 * caller's poll function. */
#ifndef FS_STOP_H
#define FS_STOP_H

#include "common.h"
#include <pthread.h>
#include <stdatomic.h>

/* In seconds. It is long, since a Python caller's poll may wait 5 ms for the interpreter. */
#define FS_POLL_INTERVAL 0.05

typedef struct {
  atomic_bool stopped;
  int (*poll)(void *state); /* or NULL */
  void *poll_state;
  pthread_t caller;
  double next_poll;    /* on the clock of fs_seconds */
  fs_kept_error cause; /* what the poll function returned */
} fs_stop;

/* To be called on the thread that is to poll. */
static inline void fs_stop_init(fs_stop *stop, int (*poll)(void *), void *poll_state) {
  atomic_init(&stop->stopped, false);
  stop->poll = poll;
  stop->poll_state = poll_state;
  stop->caller = pthread_self();
  stop->next_poll = poll ? fs_seconds() + FS_POLL_INTERVAL : 0;
  stop->cause.code = 0;
}

/* `stop` may be NULL. */
static inline bool fs_should_stop(fs_stop *stop) {
  if (!stop) return false;
  if (stop->poll && !stop->stopped && pthread_equal(pthread_self(), stop->caller) &&
      fs_seconds() >= stop->next_poll) {
    fermisolve_set_error("the poll function stopped the solve");
    fs_keep_error(&stop->cause, stop->poll(stop->poll_state));
    stop->next_poll = fs_seconds() + FS_POLL_INTERVAL;
    if (stop->cause.code) stop->stopped = true;
  }
  return stop->stopped;
}

#endif

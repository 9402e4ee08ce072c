/* The signals that ask a run to stop. */
#ifndef FS_SIGNALS_H
#define FS_SIGNALS_H

#include <signal.h>

/* Catches SIGINT, SIGTERM and SIGUSR1, and returns the flag that they set. */
const volatile sig_atomic_t *fs_catch_stop_signals(void);

/* Lets them end the process again. */
void fs_release_stop_signals(void);

#endif

/* The main command: solve what a config describes. */
#include "app/commands.h"
#include "app/run.h"
#include "common.h"
#include <signal.h>

static volatile sig_atomic_t stop_signal;

static void note_signal(int number) {
  stop_signal = number;
}

/* A parent may have left the signals blocked. */
static void catch_stop_signals(void) {
  static const int numbers[] = {SIGUSR1, SIGTERM, SIGINT};
  sigset_t caught;
  sigemptyset(&caught);
  for (int i = 0; i < FS_COUNT_OF(numbers); i++) {
    sigaction(numbers[i], &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    sigaddset(&caught, numbers[i]);
  }
  pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
}

int fs_solve_command(int argc, char **argv) {
  catch_stop_signals();
  signal(SIGPIPE, SIG_IGN); /* a closed terminal pipe must not cost the report */
  setvbuf(stdout, NULL, _IOLBF, 0);
  fs_world world = fs_world_start();
  catch_stop_signals(); /* again, since some MPI libraries install handlers of their own */
  fs_outcome outcome;
  const fs_invocation invocation = {.config_path = argv[0],
                                    .override_count = argc - 1,
                                    .overrides = argv + 1,
                                    .stop = &stop_signal,
                                    .outcome = &outcome};
  const int code = fs_run(&world, &invocation);
  if (world.rank == 0) fs_print_error(code);
  fs_world_end(&world);
  return fs_exit_status(code);
}

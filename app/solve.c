/* The main command: solve what a config describes. */
#include "app/commands.h"
#include "app/run.h"
#include <signal.h>

static volatile sig_atomic_t stop_signal;

static void note_signal(int number) {
  stop_signal = number;
}

int fs_solve_command(int argc, char **argv) {
  struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
  sigaction(SIGUSR1, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  sigaction(SIGINT, &action, NULL);
  signal(SIGPIPE, SIG_IGN); /* a closed terminal pipe must not cost the report */
  setvbuf(stdout, NULL, _IOLBF, 0);
  fs_world world = fs_world_start();
  fs_outcome outcome;
  int code = fs_run(&world, &(fs_order){argv[0], argc - 1, argv + 1, &stop_signal, false}, &outcome);
  if (world.rank == 0) fs_print_error(code);
  fs_world_end(&world);
  return fs_exit_status(code);
}

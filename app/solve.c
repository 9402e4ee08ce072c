/* The main command: solve what a config describes. */
#include "app/commands.h"
#include "app/run.h"
#include "app/signals.h"

int fs_solve_command(int argc, char **argv) {
  const volatile sig_atomic_t *stop = fs_catch_stop_signals();
  signal(SIGPIPE, SIG_IGN); /* a closed terminal pipe must not cost the report */
  setvbuf(stdout, NULL, _IOLBF, 0);
  fs_world world = fs_world_start();
  fs_catch_stop_signals(); /* again, since some MPI libraries install handlers of their own */
  fs_outcome outcome;
  const fs_invocation invocation = {.config_path = argv[0],
                                    .override_count = argc - 1,
                                    .overrides = argv + 1,
                                    .stop = stop,
                                    .outcome = &outcome};
  const int code = fs_run(&world, &invocation);
  if (world.rank == 0) fs_print_error(code);
  fs_world_end(&world);
  return fs_exit_status(code);
}

#include "app/commands.h"
#include "common.h"
#include "io/hdf5_support.h"
#include "io/text.h"
#include "mpi/world.h"
#include <errno.h>
#include <fenv.h>
#include <signal.h>
#include <unistd.h>

static const char usage[] =
    "fermisolve finds the Fermi levels of many systems at once.\n\n"
    "usage:\n"
    "  fermisolve FILE_OR_FOLDER... [section.key=value ...]      import, solve, show\n"
    "  [mpirun -np N] fermisolve CONFIG [section.key=value ...]  solve\n"
    "  fermisolve import -o FILE FILE_OR_FOLDER...     DFT runs to an input file\n"
    "  fermisolve show REPORT [OPTION...]              a report as text\n"
    "  fermisolve refine CONFIG --mesh N,N,N -o FILE   k-points that improve a fit\n"
    "  fermisolve generate -o FILE [OPTION...]         seeded synthetic input\n"
    "  fermisolve bench [OPTION...]                    measure this machine\n"
    "  fermisolve --help | --version | COMMAND --help\n\n"
    "The least config names an input file:\n"
    "  [input]\n"
    "  file = levels.h5\n\n"
    "exit status: 0 all solved, 1 the run failed, 2 bad command, config or input,\n"
    "  3 some systems refused, 4 stopped by a signal (run.resume=true continues)\n";

static const struct {
  const char *name;
  int (*run)(int argc, char **argv);
} commands[] = {{"generate", fs_generate_command},
                {"import", fs_import_command},
                {"refine", fs_refine_command},
                {"show", fs_show_command},
                {"bench", fs_bench_command}};

/* Whether the word is meant as a path rather than as a command. */
static bool is_path(const char *word) {
  for (int i = 0; i < FS_COUNT_OF(commands); i++)
    if (fs_edit_distance(word, commands[i].name) <= (access(word, F_OK) == 0 ? 0 : 2) && !strchr(word, '.'))
      return false;
  return *word != '-';
}

static int run_command(int argc, char **argv) {
  if (argc == 0) return fs_refuse("name a config file or a command; see fermisolve --help");
  if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0) {
    fputs(usage, stdout);
    return 0;
  }
  if (strcmp(*argv, "--version") == 0) {
    puts("fermisolve " FERMISOLVE_VERSION);
    return 0;
  }
  for (int i = 0; i < FS_COUNT_OF(commands); i++)
    if (strcmp(*argv, commands[i].name) == 0) return commands[i].run(argc, argv);
  return fs_refuse("there is no %s %s; see fermisolve --help", **argv == '-' ? "option" : "command", *argv);
}

int main(int argc, char **argv) {
  signal(SIGXFSZ, SIG_IGN); /* a file size limit is then an error like a full disk */
  fesetenv(FE_DFL_ENV);     /* a library built with fast math may have changed it */
  fs_hdf5_start();
  const bool starts_with_path = argc > 1 && is_path(argv[1]);
  if (starts_with_path && !fs_names_runs(argv[1])) return fs_solve_command(argc - 1, argv + 1);
  if (fs_launcher_rank() > 0) {
    if (argc > 1 && *argv[1] != '-')
      fprintf(stderr, "note: %s is one process's work, so rank %ld does nothing; it needs no launcher\n",
              argv[1], fs_launcher_rank());
    return 0;
  }
  int code = starts_with_path ? fs_one_step_command(argc, argv) : run_command(argc - 1, argv + 1);
  if ((fflush(stdout) || ferror(stdout)) && !code)
    code = fs_fail(FERMISOLVE_ERROR_IO, "cannot write the output: %s", strerror(errno));
  fs_print_error(code);
  return fs_exit_status(code);
}

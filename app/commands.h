/* The program's commands. Each takes its own name as argv[0] and returns an error code, or 0. */
#ifndef FS_COMMANDS_H
#define FS_COMMANDS_H

#include "common.h"
#include <getopt.h>

/* Beside the library's codes. */
enum { FS_SOME_REFUSED = 100, FS_HELPED };

/* Returns the exit status, having printed any message itself, since only one rank may. */
int fs_solve_command(int argc, char **argv);

/* Whether a path leads to something that import reads, and so to no config. */
bool fs_names_runs(const char *path);

/* Its argv[0] is the program's name. */
int fs_one_step_command(int argc, char **argv);

int fs_generate_command(int argc, char **argv);
int fs_import_command(int argc, char **argv);
int fs_refine_command(int argc, char **argv);
int fs_show_command(int argc, char **argv);
int fs_bench_command(int argc, char **argv);

/* Takes one option by its whole name. `value` is NULL for an option that has none. */
typedef int (*fs_option_taker)(void *settings, const char *name, const char *value);

/* Hands each option to `take`, and leaves optind at the first operand. NULL ends the list of names, and a
 * name that ends in = takes a value. If the first is "output=", -o stands for it. --help prints `usage` and
 * returns FS_HELPED. */
int fs_parse_options(int argc, char **argv, const char *const *names, const char *usage, fs_option_taker take,
                     void *settings);

/* The process's exit status for a command's code. */
int fs_exit_status(int code);

/* Prints the thread's error message, if the code has one, as one line. */
void fs_print_error(int code);

#endif

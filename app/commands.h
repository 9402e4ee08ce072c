/* The program's commands. Each takes its own name as argv[0] and returns an error code, or 0. */
#ifndef FS_COMMANDS_H
#define FS_COMMANDS_H

#include "common.h"
#include <getopt.h>

/* Beside the library's codes and FS_STOPPED. */
enum { FS_INVALID = FS_STOPPED + 1, FS_SOME_REFUSED, FS_HELPED };

/* Returns the exit status, having printed any message itself, since only one rank may. */
int fs_solve_command(int argc, char **argv);

int fs_generate_command(int argc, char **argv);
int fs_import_command(int argc, char **argv);
int fs_show_command(int argc, char **argv);
int fs_bench_command(int argc, char **argv);

/* Hands each option to `take`, and leaves optind at the first operand. -o is option 'o'. --help prints
 * `usage` and returns FS_HELPED. */
int fs_parse_options(int argc, char **argv, const struct option *options, const char *usage,
                     int (*take)(void *settings, int option, const char *value), void *settings);

int fs_exit_status(int code);

/* Prints the thread's error message, if the code has one, as one line. */
void fs_print_error(int code);

#endif

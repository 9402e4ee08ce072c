#include "app/commands.h"
#include "io/text.h"

int fs_parse_options(int argc, char **argv, const struct option *options, const char *usage,
                     int (*take)(void *, int, const char *), void *settings) {
  for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
    if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) return fputs(usage, stdout), FS_HELPED;
  opterr = 0;
  const char *letters = options->val == 'o' ? ":o:" : ":";
  for (int option, index = 0; (option = getopt_long(argc, argv, letters, options, &index)) != -1; index = 0) {
    if (option == '?')
      return fs_refuse("%s has no option %s; see fermisolve %s --help", argv[0],
                       optopt > 0 && argv[optind - 1][1] != '-' ? (char[]){'-', (char)optopt, 0}
                                                                : argv[optind - 1],
                       argv[0]);
    if (option == ':') return fs_refuse("%s needs a value", argv[optind - 1]);
    int error = take(settings, option, optarg);
    if (error) return fs_fail(error, "--%s: %s", options[index].name, fermisolve_last_error());
  }
  return 0;
}

int fs_exit_status(int code) {
  switch (code) {
  case 0:
  case FS_HELPED: return 0;
  case FERMISOLVE_ERROR_ARGUMENT: return 2;
  case FS_SOME_REFUSED: return 3;
  case FS_STOPPED: return 4;
  default: return 1;
  }
}

void fs_print_error(int code) {
  char line[FS_MESSAGE_SIZE];
  if (!fs_exit_status(code)) return;
  snprintf(line, sizeof line, "%s", fermisolve_last_error());
  fs_make_printable(line);
  fflush(stdout);
  fprintf(stderr, "fermisolve: %s\n", line);
}

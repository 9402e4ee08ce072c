#include "app/commands.h"
#include "io/text.h"

enum { MOST_OPTIONS = 32, LONGEST_NAME = 24 };

/* The options as getopt takes them. It tells abbreviations apart by the options' numbers. */
typedef struct {
  struct option options[MOST_OPTIONS + 1];
  char names[MOST_OPTIONS][LONGEST_NAME];
} option_table;

static void fill_table(const char *const *names, option_table *table) {
  for (int i = 0; names[i]; i++) {
    assert(i < MOST_OPTIONS);
    const int length = (int)strcspn(names[i], "=");
    snprintf(table->names[i], LONGEST_NAME, "%.*s", length, names[i]);
    table->options[i] = (struct option){.name = table->names[i],
                                        .has_arg = names[i][length] ? required_argument : no_argument,
                                        .val = 256 + i};
  }
}

static bool asks_for_help(int argc, char **argv) {
  for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
    if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) return true;
  return false;
}

static int refuse_unknown_option(char **argv) {
  const char letter[] = {'-', (char)optopt, 0};
  const bool is_letter = optopt > 0 && argv[optind - 1][1] != '-';
  const char *word = is_letter ? letter : argv[optind - 1];
  return fs_refuse("there is no option %s here; --help lists those that there are", word);
}

int fs_parse_options(int argc, char **argv, const char *const *names, const char *usage, fs_option_taker take,
                     void *settings) {
  if (asks_for_help(argc, argv)) {
    fputs(usage, stdout);
    return FS_HELPED;
  }
  option_table table = {0};
  fill_table(names, &table);
  const char *letters = strcmp(names[0], "output=") == 0 ? ":o:" : ":";
  opterr = 0;
  for (;;) {
    int index = 0; /* -o leaves it so */
    const int found = getopt_long(argc, argv, letters, table.options, &index);
    if (found == -1) return 0;
    if (found == '?') return refuse_unknown_option(argv);
    if (found == ':') return fs_refuse("%s needs a value", argv[optind - 1]);
    const int error = take(settings, table.names[index], table.options[index].has_arg ? optarg : NULL);
    if (error) return fs_fail(error, "--%s: %s", table.names[index], fermisolve_last_error());
  }
}

int fs_exit_status(int code) {
  switch (code) {
  case 0:
  case FS_HELPED: return 0;
  case FERMISOLVE_ERROR_ARGUMENT: return 2;
  case FS_SOME_REFUSED: return 3;
  case FERMISOLVE_STOPPED: return 4;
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

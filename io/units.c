#include "io/units.h"
#include "common.h"
#include <ctype.h>
#include <stdio.h>

typedef struct {
  const char *names; /* each between blanks */
  double size;
} unit;

/* Looks for the text in lower case, without separators, and with or without a plural's s. */
static double look_up(const unit *units, int count, const char *text, size_t length) {
  char word[48] = " ";
  size_t used = 1;
  for (size_t i = 0; i < length && used < sizeof word - 2; i++)
    if (!strchr(" _-^*", text[i])) word[used++] = (char)tolower((unsigned char)text[i]);
  used -= used > 4 && word[used - 1] == 's';
  word[used] = ' ';
  word[used + 1] = 0;
  for (int i = 0; i < count; i++)
    if (strstr(units[i].names, word)) return units[i].size;
  return FS_NAN;
}

double fs_parse_energy_unit(const char *text) {
  static const unit units[] = {{" ev electronvolt ", 1},
                               {" mev millielectronvolt ", 1e-3},
                               {" ry ryd rydberg rydbergatomicunit ", FS_HARTREE_EV / 2},
                               {" ha eh hartree hartreeatomicunit ", FS_HARTREE_EV},
                               {" k kelvin degk ", FS_BOLTZMANN_EV}};
  return look_up(units, FS_COUNT_OF(units), text, strlen(text));
}

double fs_parse_length_unit(const char *text, int power) {
  static const unit units[] = {{" a aa ang angstrom \u00c5 \u212b \u00e5 ", 1},
                               {" bohr a0 ", FS_BOHR_ANGSTROM},
                               {" nm nanometer nanometre ", 10},
                               {" cm ", 1e8},
                               {" m ", 1e10}};
  const char *word = power == 3 ? "cubic" : "square";
  const char *superscript = power == 3 ? "\u00b3" : "\u00b2";
  size_t length = strlen(text);
  size_t skipped = 0;
  if (strncmp(text, word, strlen(word)) == 0)
    skipped = strlen(word);
  else if (length > 1 && text[length - 1] == '0' + power)
    length -= 1;
  else if (length > 2 && strcmp(text + length - 2, superscript) == 0)
    length -= 2;
  else
    return FS_NAN;
  return pow(look_up(units, FS_COUNT_OF(units), text + skipped, length - skipped), power);
}

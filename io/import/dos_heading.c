#include "io/import/dos_heading.h"
#include "common.h"
#include "io/units.h"
#include <ctype.h>
#include <strings.h>

enum { LONGEST_WORD = 32, LONGEST_TITLE = 128 };

/* Copies the next run of letters at or after `text` in lower case, and returns what follows it. Returns NULL
 * if there is none. */
static const char *next_word(const char *text, char word[LONGEST_WORD]) {
  while (*text && !isalpha((unsigned char)*text)) text++;
  size_t length = 0;
  for (; isalpha((unsigned char)*text); text++)
    if (length < LONGEST_WORD - 1) word[length++] = (char)tolower((unsigned char)*text);
  word[length] = 0;
  return length ? text : NULL;
}

/* `words` has a blank on both sides of each. */
static bool is_among(const char *word, const char *words) {
  char padded[LONGEST_WORD + 2];
  snprintf(padded, sizeof padded, " %s ", word);
  return strcasestr(words, padded) != NULL;
}

static bool has_word(const char *title, const char *words) {
  char word[LONGEST_WORD];
  for (title = next_word(title, word); title; title = next_word(title, word))
    if (is_among(word, words)) return true;
  return false;
}

static bool starts_with_word(const char *title, const char *words) {
  char word[LONGEST_WORD];
  return next_word(title, word) && is_among(word, words);
}

fs_title_kind fs_dos_title_kind(const char *title) {
  const bool up = has_word(title, " up dosup spinup tdosup alpha majority ") || strstr(title, "\u2191");
  const bool down = has_word(title, " down dn dw dosdw dosdn dosdown spindown tdosdown beta minority ") ||
                    strstr(title, "\u2193");
  if (has_word(title, " int integrated integral idos intdos itdos cumulative nos "))
    return FS_TITLE_INTEGRATED;
  if (has_word(title, " pdos pdosup pdosdw ldos ldosup ldosdw partial projected ")) return FS_TITLE_PROJECTED;
  if (starts_with_word(title, " e en ene energy energies energie eps epsilon ")) return FS_TITLE_ENERGY;
  if (starts_with_word(title, " index idx row unnamed ")) return FS_TITLE_INDEX;
  if (up && !down) return FS_TITLE_SPIN_UP;
  if (down && !up) return FS_TITLE_SPIN_DOWN;
  if (has_word(title, " total tot tdos dostot totaldos sum ")) return FS_TITLE_TOTAL;
  return FS_TITLE_PLAIN;
}

fs_stated_unit fs_unit_in_title(const char *title) {
  static const char *const names[] = {"eV", "meV", "Ry", "Ha"};
  char word[LONGEST_WORD];
  for (title = next_word(title, word); title; title = next_word(title, word))
    for (int i = 0; i < FS_COUNT_OF(names); i++)
      if (fs_parse_energy_unit(word) == fs_parse_energy_unit(names[i]))
        return (fs_stated_unit){.name = names[i], .in_ev = fs_parse_energy_unit(names[i])};
  return (fs_stated_unit){.name = NULL, .in_ev = FS_NAN};
}

bool fs_title_has_unknown_unit(const char *title) {
  return !fs_unit_in_title(title).name &&
         (has_word(title, " a au mry mha kj kcal j cm thz k ") || strstr(title, "a.u"));
}

static bool has_open_bracket(const char *title) {
  int depth = 0;
  for (; *title; title++) {
    if (*title == '(' || *title == '[') depth++;
    if (*title == ')' || *title == ']') depth--;
  }
  return depth > 0;
}

/* Whether `word` goes on the title whose last word was `previous`. */
static bool continues_title(const char *title, const char *previous, const char *word) {
  if (has_open_bracket(title) || strchr("([/-", *word)) return true;
  if (is_among(previous, " int int. integrated spin partial projected in of per - / ")) return true;
  if (is_among(word, " in of per ") || fs_parse_energy_unit(word) > FS_BOLTZMANN_EV) return true;
  if (is_among(previous, " total ")) return starts_with_word(word, " dos density ");
  return is_among(previous, " dos ") && is_among(word, " up down dn total ");
}

int fs_dos_titles(const fs_row_of_cells *heading, char separator, fs_strings *titles) {
  char title[LONGEST_TITLE] = "";
  for (int64_t c = 0; c < heading->cells.count; c++) {
    const char *word = fs_cell(heading, c);
    if (strncmp(word, "EFermi", 6) == 0) break; /* dos.x ends its heading with the Fermi level */
    const bool continues = c > 0 && separator == ' ' && continues_title(title, fs_cell(heading, c - 1), word);
    if (c > 0 && !continues) FS_TRY(fs_strings_add(titles, title));
    const size_t kept = continues ? strlen(title) : 0;
    snprintf(title + kept, sizeof title - kept, "%s%s", continues ? " " : "", word);
  }
  return fs_strings_add(titles, title);
}

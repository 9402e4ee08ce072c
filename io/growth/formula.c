#include "io/growth/formula.h"
#include <ctype.h>
#include <stdio.h>

enum { LONGEST_FORMULA = 200, DEEPEST_BRACKETS = 4 };

static const char periodic_table[] =
    " H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr"
    " Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm"
    " Yb Lu Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No"
    " Lr Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts Og ";

/* Copies the text with plain digits for subscripts, which UTF-8 writes as E2 82 80 to E2 82 89. */
static void lower_subscripts(const char *text, char *plain) {
  while (*text) {
    const bool is_subscript =
        strncmp(text, "\xe2\x82", 2) == 0 && (unsigned)((unsigned char)text[2] - 0x80) < 10;
    *plain++ = (char)(is_subscript ? '0' + (text[2] & 0xf) : *text);
    text += is_subscript ? 3 : 1;
  }
  *plain = 0;
}

static int add_atoms(fs_formula *formula, const char *symbol, double atoms) {
  int e = 0;
  while (e < formula->count && strcmp(formula->symbols[e], symbol) != 0) e++;
  if (e == FERMISOLVE_MAX_ELEMENTS) return fs_refuse("it has over %d elements", FERMISOLVE_MAX_ELEMENTS);
  if (e == formula->count)
    snprintf(formula->symbols[formula->count++], sizeof *formula->symbols, "%s", symbol);
  formula->atoms[e] += atoms;
  return 0;
}

/* The number at *text, or 1 if none is there. Moves *text past it. */
static int take_count(const char **text, double *count) {
  char digits[LONGEST_FORMULA + 1];
  const int length = (int)strspn(*text, "0123456789.");
  char *end = digits;
  snprintf(digits, sizeof digits, "%.*s", length, *text);
  *text += length;
  *count = length ? strtod(digits, &end) : 1;
  if (*end || !(*count > 0 && *count < 1e9) || (digits[0] == '0' && digits[1] != '.'))
    return fs_refuse("%s is no number of atoms", digits);
  return 0;
}

static int take_element(const char **text, fs_formula *formula) {
  char symbol[3];
  char between_blanks[5];
  double count;
  snprintf(symbol, sizeof symbol, "%.*s", islower((unsigned char)(*text)[1]) ? 2 : 1, *text);
  snprintf(between_blanks, sizeof between_blanks, " %s ", symbol);
  if (!strstr(periodic_table, between_blanks))
    return fs_refuse("no element's symbol starts at \"%.20s\"", *text);
  *text += strlen(symbol);
  FS_TRY(take_count(text, &count));
  return add_atoms(formula, symbol, count);
}

/* Adds what stood in brackets to what stands around them. *text is just past the closing one. */
static int close_brackets(const char **text, const fs_formula *inner, fs_formula *outer) {
  double count;
  FS_TRY(take_count(text, &count));
  for (int e = 0; e < inner->count; e++) FS_TRY(add_atoms(outer, inner->symbols[e], count * inner->atoms[e]));
  return 0;
}

static int parse_plain(const char *text, fs_formula *formula) {
  fs_formula open[DEEPEST_BRACKETS + 1] = {{0}};
  int depth = 0;
  for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
    if (strchr("([", *text) && depth < DEEPEST_BRACKETS) {
      open[++depth] = (fs_formula){0};
      text++;
    } else if (strchr(")]", *text) && depth > 0) {
      text++;
      depth--;
      FS_TRY(close_brackets(&text, &open[depth + 1], &open[depth]));
    } else {
      FS_TRY(take_element(&text, &open[depth]));
    }
  }
  if (depth > 0) return fs_refuse("a bracket is not closed");
  *formula = open[0];
  return formula->count ? 0 : fs_refuse("it has no element");
}

int fs_parse_formula(const char *text, fs_formula *formula) {
  char plain[LONGEST_FORMULA + 1];
  if (strlen(text) > LONGEST_FORMULA) return fs_refuse("a formula may have up to %d bytes", LONGEST_FORMULA);
  lower_subscripts(text, plain);
  if (!parse_plain(plain, formula)) return 0;
  return fs_refuse("cannot read the formula \"%.60s\": %s; write it like SrTiO3 or Ca3(PO4)2", text,
                   fermisolve_last_error());
}

int64_t fs_reduce_formula(fs_formula *formula) {
  int64_t divisor = 0;
  for (int e = 0; e < formula->count; e++) {
    if (formula->atoms[e] != floor(formula->atoms[e]) || formula->atoms[e] > 1e15) return 1;
    for (int64_t rest = (int64_t)formula->atoms[e]; rest;) { /* Euclid's algorithm */
      const int64_t next = divisor % rest;
      divisor = rest;
      rest = next;
    }
  }
  for (int e = 0; e < formula->count; e++) formula->atoms[e] /= (double)divisor;
  return divisor;
}

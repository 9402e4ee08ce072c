#include "io/text.h"
#include "common.h"
#include <ctype.h>
#include <math.h>
#include <strings.h>

#define DIGITS "0123456789"
#define BLANKS " \t"

void *fs_with_room(void *items, int64_t count, size_t size) {
  return count & (count - 1) ? items : realloc(items, (size_t)(2 * count + 1) * size);
}

int fs_list_append(fs_list *list, double value) {
  double *values = fs_with_room(list->values, list->count, sizeof value);
  if (!values) return fs_out_of_memory("a list of numbers");
  list->values = values;
  values[list->count++] = value;
  return 0;
}

int fs_strings_add(fs_strings *strings, const char *text) {
  char **items = fs_with_room(strings->items, strings->count, sizeof *items);
  if (!items) return fs_out_of_memory("a list of names");
  strings->items = items;
  items[strings->count] = strdup(text);
  if (!items[strings->count]) return fs_out_of_memory("a list of names");
  strings->count++;
  return 0;
}

void fs_strings_free(fs_strings *strings) {
  for (int64_t i = 0; strings->items && i < strings->count; i++) free(strings->items[i]);
  free(strings->items);
  *strings = (fs_strings){0};
}

int fs_compare_doubles(const void *first, const void *second) {
  const double a = *(const double *)first;
  const double b = *(const double *)second;
  return (a > b) - (a < b);
}

void fs_make_printable(char *text) {
  fs_mend_utf8(text);
  for (; *text; text++)
    if (iscntrl((unsigned char)*text)) *text = ' ';
}

char *fs_trim(char *text) {
  size_t length = strlen(text);
  while (length && isspace((unsigned char)text[length - 1])) text[--length] = 0;
  while (isspace((unsigned char)*text)) text++;
  return text;
}

/* Reads a number at *text and moves past it. */
static bool scan_number(const char **text, double *value) {
  char token[128];
  char *end;
  size_t length = strspn(*text, DIGITS "+-.eEdDinfatyINFATY");
  if (length >= sizeof token) return false;
  for (size_t i = 0; i < length; i++)
    token[i] = (char)((*text)[i] == 'd' || (*text)[i] == 'D' ? 'e' : (*text)[i]);
  token[length] = 0;
  *value = strtod(token, &end);
  *text += end - token;
  return end > token;
}

static int decimal_comma(const char *text) {
  return fs_refuse(
      "\"%.60s\" seems to have a decimal comma; write a decimal point, and no thousands separator", text);
}

int fs_parse_number(const char *text, double *value) {
  const char *rest = text;
  if (scan_number(&rest, value) && !*rest) return 0;
  return *rest == ',' && isdigit((unsigned char)rest[1]) ? decimal_comma(text)
                                                         : fs_refuse("\"%.60s\" is not a number", text);
}

int fs_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value) {
  double number;
  FS_TRY(fs_parse_number(text, &number));
  if (!(number == floor(number) && number >= (double)least && number <= (double)most))
    return fs_refuse("\"%.60s\" must be a whole number from %lld to %lld", text, (long long)least,
                     (long long)most);
  *value = (int64_t)number;
  return 0;
}

int fs_parse_size(const char *text, int64_t *bytes) {
  static const struct {
    const char *name;
    double bytes;
  } units[] = {{"", 1},       {"B", 1},      {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"K", 0x1p10},
               {"M", 0x1p20}, {"G", 0x1p30}, {"kB", 1e3},     {"MB", 1e6},     {"GB", 1e9}};
  const char *rest = text;
  double number;
  bool scanned = scan_number(&rest, &number);
  if (*rest == ',') return decimal_comma(text);
  for (int i = 0; scanned && i < FS_COUNT_OF(units); i++) {
    if (strcasecmp(rest + strspn(rest, BLANKS), units[i].name) != 0) continue;
    number *= units[i].bytes;
    if (!(number >= 1 && number <= 0x1p36)) return fs_refuse("\"%.60s\" must be from 1 byte to 64GiB", text);
    *bytes = (int64_t)number;
    return 0;
  }
  return fs_refuse("\"%.60s\" is not a size such as 512KiB or 8MiB", text);
}

int fs_parse_truth(const char *text, bool *value) {
  static const char *const words[] = {"false", "true", "no", "yes",     "off",
                                      "on",    "0",    "1",  ".false.", ".true."};
  for (int i = 0; i < FS_COUNT_OF(words); i++)
    if (strcasecmp(text, words[i]) == 0) {
      *value = i % 2;
      return 0;
    }
  return fs_refuse("\"%.60s\" is neither true nor false", text);
}

static int folded(char c) {
  return c == '_' || c == ' ' ? '-' : tolower((unsigned char)c);
}

int fs_edit_distance(const char *a, const char *b) {
  enum { LONGEST = 64 };
  int row[LONGEST + 1];
  int length = (int)strnlen(b, LONGEST);
  for (int j = 0; j <= LONGEST; j++) row[j] = j;
  for (int i = 0; a[i] && i < LONGEST; i++) {
    int diagonal = row[0]++;
    for (int j = 1; j <= length; j++) {
      int best =
          (int)fs_smaller(diagonal + (folded(a[i]) != folded(b[j - 1])), 1 + fs_smaller(row[j], row[j - 1]));
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row[length];
}

int fs_parse_name(const char *text, fs_namer names, int *number) {
  char known[256] = "";
  for (int i = 0; names(i); i++) {
    if (fs_edit_distance(text, names(i)) == 0) {
      *number = i;
      return 0;
    }
    size_t used = strlen(known);
    snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", names(i));
  }
  return fs_refuse("\"%.60s\" is not one of %s", text, known);
}

static int make_room(fs_list *list, double more) {
  if ((double)list->count + more > FS_MAX_AXIS)
    return fs_refuse("an axis may have at most %d values", FS_MAX_AXIS);
  size_t room = 64;
  while (room < (size_t)list->count + (size_t)more) room *= 2;
  double *values = realloc(list->values, room * sizeof *values);
  if (values) list->values = values;
  return values ? 0 : fs_out_of_memory("a list");
}

/* *text is at the opening parenthesis. */
static int scan_series(const char **text, bool geometric, fs_list *list) {
  const char *name = geometric ? "geomspace" : "linspace";
  double arguments[3];
  for (int i = 0; i < 3; i++) {
    bool separated = **text == (i ? ',' : '(');
    if (separated) *text += 1 + strspn(*text + 1, BLANKS);
    if (!separated || !scan_number(text, &arguments[i]) || !isfinite(arguments[i]))
      return fs_refuse("write %s(first, last, count) with three finite numbers", name);
    *text += strspn(*text, BLANKS);
  }
  if (**text != ')')
    return fs_refuse("%s takes three numbers%s", name,
                     **text == ',' ? ", and this has more; is one written with a decimal comma?"
                                   : " and a closing parenthesis");
  ++*text;
  double first = arguments[0];
  double last = arguments[1];
  double count = arguments[2];
  if (count < 1 || count != floor(count))
    return fs_refuse("the count of %s must be a whole number from 1", name);
  if (geometric && (first == 0 || last == 0 || (first < 0) != (last < 0)))
    return fs_refuse("the ends of geomspace must have the same sign and not be 0");
  FS_TRY(make_room(list, count));
  double from = geometric ? log10(fabs(first)) : first;
  double to = geometric ? log10(fabs(last)) : last;
  for (int i = 0; i < (int)count; i++) {
    double value = from + i * ((to - from) / fmax(count - 1, 1));
    if (geometric) value = copysign(pow(10, value), first);
    if (i == (int)count - 1) value = last; /* the ends are exact */
    if (i == 0) value = first;
    list->values[list->count++] = value;
  }
  return 0;
}

int fs_parse_list(const char *text, fs_list *list) {
  /* A *tight* comma has a whole number before it and digits right after, as a decimal comma does. */
  bool tight = false;
  bool loose = false;
  bool leading_zero = false;
  for (const char *at = text;;) {
    const char *start = at;
    bool geometric = strncasecmp(at, "geomspace", 9) == 0;
    if (geometric || strncasecmp(at, "linspace", 8) == 0) {
      at += 8 + geometric;
      at += strspn(at, BLANKS);
      FS_TRY(scan_series(&at, geometric, list));
    } else {
      FS_TRY(make_room(list, 1));
      if (!scan_number(&at, &list->values[list->count]) || !isfinite(list->values[list->count]) ||
          (*at && !strchr("," BLANKS, *at)))
        return fs_refuse("\"%.40s\" is not a finite number, linspace(a, b, n) or geomspace(a, b, n)", start);
      list->count++;
      leading_zero |= start > text && start[0] == '0' && isdigit((unsigned char)start[1]);
    }
    bool whole = start + strspn(start, DIGITS "+-") == at;
    const char *end = at;
    at += strspn(at, BLANKS);
    if (*at == ',') at += 1 + strspn(at + 1, BLANKS);
    if (!*at) break;
    tight |=
        whole && *end == ',' && isdigit((unsigned char)end[1]) && end[1 + strspn(end + 1, DIGITS)] != '.';
    loose |= at - end > 1 || *end != ',';
  }
  /* 100,200 reads as two numbers, but 0,5 and 300,15 could as well be one. */
  bool ambiguous_pair =
      list->count == 2 && (fabs(list->values[0]) < 10 || list->values[1] <= list->values[0]);
  if (leading_zero || (tight && (loose || ambiguous_pair)))
    return fs_refuse("\"%.60s\" seems to have a decimal comma; write decimal points, and a space after each "
                     "comma between numbers",
                     text);
  return 0;
}

fs_digits fs_exact_digits(double value) {
  fs_digits digits = {"nan"};
  for (int precision = 15; precision <= 17 && !isnan(value); precision++) {
    snprintf(digits.text, sizeof digits.text, "%.*g", precision, value);
    if (strtod(digits.text, NULL) == value) break;
  }
  return digits;
}

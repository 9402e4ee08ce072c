/* Numbers, names and lists as people type them. An error describes the text; the caller adds where it stood.
 */
#ifndef FS_TEXT_H
#define FS_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { FS_MAX_AXIS = 1000000 };

typedef struct {
  double *values;
  int64_t count;
} fs_list;

typedef struct {
  char **items;
  int64_t count;
} fs_strings;

/* Room for one more item, by doubling whenever the count is a power of two. NULL if memory is short. */
void *fs_with_room(void *items, int64_t count, size_t size);

/* Both kinds of list start zeroed. A string is copied. */
int fs_list_append(fs_list *list, double value);
int fs_strings_add(fs_strings *strings, const char *text);
void fs_strings_free(fs_strings *strings);

/* For qsort, on doubles or on records that start with one. */
int fs_compare_doubles(const void *first, const void *second);

/* A table of names by number, such as fermisolve_smearing_name. NULL ends it. */
typedef const char *(*fs_namer)(int number);

/* Cuts trailing white space in place, and returns the first character that is not white. */
char *fs_trim(char *text);

/* Makes it one line of valid UTF-8, for a terminal. */
void fs_make_printable(char *text);

/* Takes Fortran's 1d-3 too, and nan and inf. */
int fs_parse_number(const char *text, double *value);
int fs_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value);
int fs_parse_size(const char *text, int64_t *bytes);
int fs_parse_truth(const char *text, bool *value);

/* Ignores letter case, and takes _ or a space for -. */
int fs_parse_name(const char *text, fs_namer names, int *number);

/* Finite numbers, linspace(a, b, n) and geomspace(a, b, n). The caller frees list->values, after an error
 * too. */
int fs_parse_list(const char *text, fs_list *list);

/* How many edits turn one text into the other, ignoring letter case. */
int fs_edit_distance(const char *a, const char *b);

/* The fewest digits that read back as the same double. */
typedef struct {
  char text[32];
} fs_digits;
fs_digits fs_exact_digits(double value);

#endif

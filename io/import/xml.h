/* Streams an XML file, and keeps only the text that its reader asks for. */
#ifndef FS_XML_H
#define FS_XML_H

#include "io/import/native.h"

/* What a reader wants of an element: nothing, its children, or else its text under a number of the reader's
 * own. */
enum { FS_XML_SKIP = -1, FS_XML_ENTER = -2 };

/* A path is the element names below the root, without namespace prefixes and with any name attribute:
 * "kpoints/varray[weights]/v". */
typedef struct {
  int (*open)(void *state, const char *path, const char **attributes, int *wanted);
  int (*text)(void *state, int wanted, char *text);
  const char
      *bulky[2]; /* elements that make up most of a file, and are passed over without parsing; or NULL */
} fs_xml_reader;

int fs_read_xml(fs_source *source, const fs_xml_reader *reader, void *state);

/* The row of `paths` that is this one; or FS_XML_ENTER if one lies below it; or FS_XML_SKIP. */
int fs_xml_look_up(const char *const *paths, int count, const char *path);

/* NULL if there is no such attribute. */
const char *fs_xml_attribute(const char **attributes, const char *name);

/* Appends all the numbers of a text. */
int fs_xml_numbers(const char *text, fs_list *list);

/* What follows `prefix` in the path, or NULL. */
static inline const char *fs_path_after(const char *path, const char *prefix) {
  return strncmp(path, prefix, strlen(prefix)) == 0 ? path + strlen(prefix) : NULL;
}

#endif

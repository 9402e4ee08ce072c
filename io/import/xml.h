/* Streams an XML file, gzipped or not, and keeps only the text that its reader asks for. */
#ifndef FS_XML_H
#define FS_XML_H

#include "io/import/native.h"
#include <zlib.h>

/* A path is the element names from the root, without namespace prefixes and with any name attribute:
 * "modeling/kpoints/varray[weights]/v". */
typedef struct {
  const char *root;
  size_t state_size; /* the reader gets this many zeroed bytes */
  /* Sets *wanted to have the element's text passed to `text`. */
  int (*open)(void *state, fs_native *run, const char *path, const char **attributes, bool *wanted);
  int (*text)(void *state, fs_native *run, const char *path, char *text);
  int (*finish)(void *state, fs_native *run);
} fs_xml_reader;

extern const fs_xml_reader fs_vasprun_reader, fs_espresso_reader;

int fs_read_xml(gzFile file, fs_native *run);

/* NULL if there is no such attribute. */
const char *fs_xml_attribute(const char **attributes, const char *name);

/* Appends the first `most` numbers of a text. */
int fs_xml_numbers(char *text, int64_t most, fs_list *list);

/* What follows `prefix` in the path, or NULL. */
const char *fs_path_after(const char *path, const char *prefix);

#endif

#include "io/import/xml.h"
#include "common.h"
#include <expat.h>

enum { LONGEST_PATH = 1024, DEEPEST = 64, LONGEST_TEXT = 64 << 20, BUFFER = 1 << 16 };

typedef struct {
  XML_Parser parser;
  fs_native *run;
  const fs_xml_reader *reader;
  void *state;
  char path[LONGEST_PATH];
  size_t starts[DEEPEST]; /* where each open element's part of the path begins */
  int depth, error;
  bool wanted;
  char *text;
  size_t length, room;
} stream;

const char *fs_xml_attribute(const char **attributes, const char *name) {
  for (; *attributes; attributes += 2)
    if (strcmp(*attributes, name) == 0) return attributes[1];
  return NULL;
}

const char *fs_path_after(const char *path, const char *prefix) {
  return strncmp(path, prefix, strlen(prefix)) == 0 ? path + strlen(prefix) : NULL;
}

int fs_xml_numbers(char *text, int64_t most, fs_list *list) {
  char *rest = NULL;
  for (char *word = strtok_r(text, " \t\r\n", &rest); word && most-- > 0;
       word = strtok_r(NULL, " \t\r\n", &rest)) {
    double value;
    FS_TRY(fs_parse_number(word, &value));
    if (!isfinite(value)) return fs_refuse("\"%.40s\" is not finite", word);
    FS_TRY(fs_list_append(list, value));
  }
  return 0;
}

static void note(stream *s, int error) {
  if (!error) return;
  s->error = fs_fail(error, "line %lu: %s", XML_GetCurrentLineNumber(s->parser), fermisolve_last_error());
  XML_StopParser(s->parser, XML_FALSE);
}

static int choose_reader(stream *s, const char *root) {
  s->reader = strcmp(root, fs_vasprun_reader.root) == 0    ? &fs_vasprun_reader
              : strcmp(root, fs_espresso_reader.root) == 0 ? &fs_espresso_reader
                                                           : NULL;
  if (!s->reader) return fs_refuse("XML with root <%.40s> is of no known kind", root);
  return (s->state = calloc(1, s->reader->state_size)) ? 0 : fs_out_of_memory("a reader");
}

static int enter(stream *s, const char *element, const char **attributes) {
  const char *colon = strchr(element, ':'), *name = fs_xml_attribute(attributes, "name");
  size_t used = strlen(s->path);
  if (colon) element = colon + 1;
  if (!s->reader) FS_TRY(choose_reader(s, element));
  if (s->depth == DEEPEST || used + strlen(element) + (name ? strlen(name) : 0) + 4 > LONGEST_PATH)
    return fs_refuse("elements are nested too deeply, or their names are too long");
  s->starts[s->depth++] = used;
  char *end = stpcpy(stpcpy(s->path + used, used ? "/" : ""), element);
  if (name) stpcpy(stpcpy(stpcpy(end, "["), name), "]");
  s->wanted = false;
  s->length = 0;
  return s->reader->open(s->state, s->run, s->path, attributes, &s->wanted);
}

static int keep_text(stream *s, const char *text, size_t length) {
  if (s->length + length >= s->room) {
    if (s->length + length > LONGEST_TEXT) return fs_refuse("an element holds over 64 MiB of text");
    char *more = realloc(s->text, 2 * (s->length + length) + 64);
    if (!more) return fs_out_of_memory("an element's text");
    s->text = more;
    s->room = 2 * (s->length + length) + 64;
  }
  memcpy(s->text + s->length, text, length);
  s->length += length;
  s->text[s->length] = 0;
  return 0;
}

static void on_start(void *user, const char *element, const char **attributes) {
  if (!((stream *)user)->error) note(user, enter(user, element, attributes));
}

static void on_text(void *user, const char *text, int length) {
  stream *s = user;
  if (s->wanted && !s->error) note(s, keep_text(s, text, (size_t)length));
}

static void on_end(void *user, const char *element) {
  (void)element;
  stream *s = user;
  on_text(s, "", 0);
  if (s->error) return;
  if (s->wanted) note(s, s->reader->text(s->state, s->run, s->path, fs_trim(s->text)));
  s->wanted = false;
  s->path[s->starts[--s->depth]] = 0;
}

static int feed(stream *s, gzFile file) {
  for (int count = 1; count > 0;) {
    void *buffer = XML_GetBuffer(s->parser, BUFFER);
    if (!buffer) return fs_out_of_memory("the XML parser");
    int trouble;
    count = gzread(file, buffer, BUFFER);
    gzerror(file, &trouble);
    if (count < 0 || trouble)
      return fs_refuse(trouble == Z_BUF_ERROR ? "the file is cut short"
                                              : "the file is damaged: it does not unzip");
    if (XML_ParseBuffer(s->parser, count, count == 0) == XML_STATUS_OK) continue;
    if (s->error) return s->error;
    if (!s->reader)
      return fs_refuse("the file is of no known kind; import takes vasprun.xml, vaspout.h5, "
                       "data-file-schema.xml and GSR.nc");
    if (count == 0)
      return fs_refuse("the file is cut short at line %lu; the run may not have finished",
                       XML_GetCurrentLineNumber(s->parser));
    return fs_refuse("line %lu is not well-formed XML: %s", XML_GetCurrentLineNumber(s->parser),
                     XML_ErrorString(XML_GetErrorCode(s->parser)));
  }
  return s->reader->finish(s->state, s->run);
}

int fs_read_xml(gzFile file, fs_native *run) {
  stream s = {.parser = XML_ParserCreate(NULL), .run = run};
  if (!s.parser) return fs_out_of_memory("the XML parser");
  XML_SetUserData(s.parser, &s);
  XML_SetElementHandler(s.parser, on_start, on_end);
  XML_SetCharacterDataHandler(s.parser, on_text);
  int error = feed(&s, file);
  XML_ParserFree(s.parser);
  free(s.state);
  free(s.text);
  return error;
}

#include "io/import/xml.h"
#include <expat.h>

enum { LONGEST_PATH = 1024, DEEPEST = 64, LONGEST_TEXT = 64 << 20 };

typedef struct {
  XML_Parser parser;
  const fs_xml_reader *reader;
  void *state;
  char path[LONGEST_PATH];
  size_t ends[DEEPEST + 1]; /* of the path at each depth */
  int depth, skipped, wanted, error;
  char *text;
  size_t length, room;
  unsigned long unparsed_lines;
} stream;

const char *fs_xml_attribute(const char **attributes, const char *name) {
  for (; *attributes; attributes += 2)
    if (strcmp(*attributes, name) == 0) return attributes[1];
  return NULL;
}

int fs_xml_look_up(const char *const *paths, int count, const char *path) {
  size_t length = strlen(path);
  int found = FS_XML_SKIP;
  for (int i = 0; i < count; i++) {
    if (!paths[i] || strncmp(paths[i], path, length) != 0) continue;
    if (!paths[i][length]) return i;
    if (paths[i][length] == '/') found = FS_XML_ENTER;
  }
  return found;
}

int fs_xml_numbers(const char *text, fs_list *list) {
  for (double value; fs_scan_numbers(&text, &value, 1);) FS_TRY(fs_list_append(list, value));
  return *text ? fs_line_numbers(text, &(double){0}, 1) : 0;
}

static unsigned long line_of(const stream *s) {
  return XML_GetCurrentLineNumber(s->parser) + s->unparsed_lines;
}

static void note(stream *s, int error) {
  if (!error) return;
  s->error = fs_fail(error, "line %lu: %s", line_of(s), fermisolve_last_error());
  XML_StopParser(s->parser, XML_FALSE);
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

static void on_text(void *user, const char *text, int length) {
  stream *s = user;
  if (!s->error) note(s, keep_text(s, text, (size_t)length));
}

static int enter(stream *s, const char *element, const char **attributes) {
  const char *colon = strchr(element, ':');
  const char *name = fs_xml_attribute(attributes, "name");
  size_t used = s->ends[s->depth];
  if (colon) element = colon + 1;
  if (used + strlen(element) + (name ? strlen(name) : 0) + 4 > LONGEST_PATH)
    return fs_refuse("the elements' names are too long");
  if (s->depth++ == 0) return 0;
  char *end = stpcpy(stpcpy(s->path + used, used ? "/" : ""), element);
  if (name) end = stpcpy(stpcpy(stpcpy(end, "["), name), "]");
  s->ends[s->depth] = (size_t)(end - s->path);
  s->length = 0;
  FS_TRY(s->reader->open(s->state, s->path, attributes, &s->wanted));
  XML_SetCharacterDataHandler(s->parser, s->wanted >= 0 ? on_text : NULL);
  if (s->wanted != FS_XML_SKIP) return 0;
  s->depth--;
  s->skipped = 1;
  return 0;
}

static void on_start(void *user, const char *element, const char **attributes) {
  stream *s = user;
  if (s->error) return;
  if (s->depth + s->skipped >= DEEPEST)
    note(s, fs_refuse("elements are nested too deeply"));
  else if (s->skipped)
    s->skipped++;
  else
    note(s, enter(s, element, attributes));
}

static void on_end(void *user, const char *element) {
  (void)element;
  stream *s = user;
  if (s->error || (s->skipped && s->skipped--)) return;
  s->depth--;
  if (s->wanted < 0) return;
  on_text(s, "", 0);
  if (!s->error) note(s, s->reader->text(s->state, s->wanted, fs_trim(s->text)));
  s->wanted = FS_XML_ENTER;
  XML_SetCharacterDataHandler(s->parser, NULL);
}

/* How many of the bytes at hand end with the first opening tag of a bulky element, or all. *bulky is its
 * name. */
static size_t up_to_bulk(const stream *s, const fs_source *source, const char **bulky) {
  size_t size = source->end - source->start;
  *bulky = NULL;
  for (int i = 0; i < FS_COUNT_OF(s->reader->bulky) && s->reader->bulky[i]; i++) {
    char tag[32];
    size_t length = (size_t)snprintf(tag, sizeof tag, "<%s>", s->reader->bulky[i]);
    const char *found = memmem(source->data + source->start, size, tag, length);
    if (found) {
      size = (size_t)(found - source->data) + length - source->start;
      *bulky = s->reader->bulky[i];
    }
  }
  return size;
}

/* Moves on to the element's closing tag, or to the end of the file. */
static int pass_over(stream *s, fs_source *source, const char *name) {
  char tag[32];
  size_t length = (size_t)snprintf(tag, sizeof tag, "</%s>", name);
  for (;;) {
    const char *start = source->data + source->start;
    const char *found = memmem(start, source->end - source->start, tag, length);
    size_t size = found ? (size_t)(found - start)
                        : (size_t)fs_larger(0, (int64_t)(source->end - source->start) - (int64_t)length);
    unsigned lines = 0;
    for (size_t i = 0; i < size; i++) lines += start[i] == '\n';
    s->unparsed_lines += lines;
    source->start += size;
    if (found || source->ended) return 0;
    FS_TRY(fs_source_more(source));
  }
}

static int feed(stream *s, fs_source *source) {
  for (bool last = false; !last;) {
    const char *bulky;
    if (source->start == source->end && !source->ended) FS_TRY(fs_source_more(source));
    size_t size = up_to_bulk(s, source, &bulky);
    last = size == 0;
    if (XML_Parse(s->parser, source->data + source->start, (int)size, last) != XML_STATUS_OK) {
      if (s->error) return s->error;
      if (last)
        return fs_refuse("the file is cut short at line %lu; the run may not have finished", line_of(s));
      return fs_refuse("line %lu is not well-formed XML: %s", line_of(s),
                       XML_ErrorString(XML_GetErrorCode(s->parser)));
    }
    source->start += size;
    if (bulky) FS_TRY(pass_over(s, source, bulky));
  }
  return 0;
}

/* Fortran programs copy a user's title byte for byte. Every byte is valid in Latin-1, and no text that is
 * used lies outside ASCII. */
int fs_read_xml(fs_source *source, const fs_xml_reader *reader, void *state) {
  stream s = {
      .parser = XML_ParserCreate("ISO-8859-1"), .reader = reader, .state = state, .wanted = FS_XML_ENTER};
  if (!s.parser) return fs_out_of_memory("the XML parser");
  XML_SetUserData(s.parser, &s);
  XML_SetElementHandler(s.parser, on_start, on_end);
  if (fs_source_begins_with(source, "\ufeff", 0)) source->start = 3;
  source->start += strspn(source->data + source->start, " \t\r\n");
  int error = feed(&s, source);
  XML_ParserFree(s.parser);
  free(s.text);
  return error;
}

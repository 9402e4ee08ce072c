/* Reading a config file and the command line's overrides. */
#include "io/config.h"
#include "common.h"
#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <strings.h>
#include <unistd.h>

#define HARD_SPACE "\xc2\xa0"

static const struct {
  fs_key key;
  const char *text;
} defaults[] = {
    {FS_KEY_LEVELS, "/levels"},    {FS_KEY_SYSTEM_AXES, "1"},   {FS_KEY_BACKEND, "auto"},
    {FS_KEY_TRANSFER, "auto"},     {FS_KEY_CHUNK_SIZE, "auto"}, {FS_KEY_THREADS, "auto"},
    {FS_KEY_VALIDATE, "auto"},     {FS_KEY_RESUME, "false"},    {FS_KEY_CHECKPOINT_INTERVAL, "30"},
    {FS_KEY_OCCUPATIONS, "false"}, {FS_KEY_PROPERTIES, "false"}};

typedef struct {
  fs_config *config;
  const char *path;
  char *rest, *line;
  int number, error;
} parser;

static int find_key(const char *section, const char *name, fs_key *found) {
  int least = INT32_MAX;
  bool known_section = false;
  for (fs_key key = 0; key < FS_KEYS; key++) {
    int distance = 4 * fs_edit_distance(name, fs_key_name(key)) +
                   (int)fs_smaller(3, fs_edit_distance(section, fs_key_section(key)));
    known_section |= strcasecmp(section, fs_key_section(key)) == 0;
    if (distance >= least) continue;
    least = distance;
    *found = key;
  }
  if (least == 0) return 0;
  if (!*section)
    return fs_refuse("key \"%.60s\" stands before any section; did you mean %s in [%s]?", name,
                     fs_key_name(*found), fs_key_section(*found));
  if (!known_section)
    return fs_refuse("unknown section [%.60s]; did you mean [%s]?", section, fs_key_section(*found));
  return fs_refuse("unknown key \"%.60s\" in [%s]; did you mean %s.%s?", name, section,
                   fs_key_section(*found), fs_key_name(*found));
}

/* A word that is nearly one of the longer keys is that key, mistyped. */
static bool names_element(const char *section, const char *name) {
  for (fs_key key = FS_KEY_POTENTIALS_FILE; key <= FS_KEY_COMBINE; key++)
    if (fs_edit_distance(name, fs_key_name(key)) <= (strlen(fs_key_name(key)) > 4 ? 2 : 0)) return false;
  return strcasecmp(section, "potentials") == 0;
}

/* Makes a path absolute. A relative one starts at the folder of `beside`, or at the working directory. */
static int set_path(fs_config *config, fs_key key, const char *beside, const char *value) {
  const char *slash = strrchr(beside, '/');
  const char *home = getenv("HOME");
  char *directory = getcwd(NULL, 0);
  char *path = NULL;
  int folder = slash ? (int)(slash - beside + 1) : 0;
  int length;
  if (*value == '/' || !*value)
    length = asprintf(&path, "%s", value);
  else if (strncmp(value, "~/", 2) == 0 && home)
    length = asprintf(&path, "%s%s", home, value + 1);
  else if (*beside == '/' || !directory)
    length = asprintf(&path, "%.*s%s", folder, beside, value);
  else
    length = asprintf(&path, "%s/%.*s%s", directory, folder, beside, value);
  int error = length < 0 ? fs_out_of_memory("a path") : fs_config_set(config, key, path);
  if (length >= 0) free(path);
  free(directory);
  return error;
}

/* `line` is 0 on the command line, where a key replaces the file's and any other of its group. */
static int assign(fs_config *config, fs_key key, const char *value, const char *beside, int line) {
  fs_setting *setting = &config->of[key];
  if (setting->given && line)
    return fs_refuse("%s.%s is repeated; it is first set on line %d", fs_key_section(key), fs_key_name(key),
                     setting->line);
  if (setting->given && !setting->line)
    return fs_refuse("%s.%s is repeated", fs_key_section(key), fs_key_name(key));
  const fs_key_group group = fs_group_of_key(key);
  const fs_key other = group == FS_NO_GROUP ? FS_KEYS : fs_config_chosen(config, group);
  if (other != FS_KEYS && other != key) {
    if (line || !config->of[other].line)
      return fs_refuse("%s.%s and %s.%s are both set; keep one", fs_key_section(other), fs_key_name(other),
                       fs_key_section(key), fs_key_name(key));
    fs_config_unset(config, other);
  }
  int error = fs_key_is_path(key) ? set_path(config, key, beside, value) : fs_config_set(config, key, value);
  setting->given = true;
  setting->line = line;
  return error ? fs_fail(error, "%s.%s: %s", fs_key_section(key), fs_key_name(key), fermisolve_last_error())
               : 0;
}

/* A ; or # starts a comment after a blank. Right after a value it does too, unless more of a file name
 * follows or a number does, as in a list with semicolons. */
static bool starts_comment(const char *at, bool in_name) {
  if (*at != ';' && *at != '#') return false;
  if (isspace((unsigned char)at[-1])) return true;
  const char *next = at + 1 + strspn(at + 1, " \t");
  return in_name ? !at[1] || next > at + 1 : !*next || !strchr("0123456789+-.", *next);
}

/* Whether a comment holds nothing but more numbers, as when a list is written with semicolons. */
static bool continues_list(const char *comment) {
  const char *end = comment + strspn(comment, "0123456789+-.,;eEdD \t");
  const char *digit = strpbrk(comment, "0123456789");
  bool closed =
      !*end || *end == '#' || (end > comment + 1 && memchr(comment + 1, ';', (size_t)(end - comment - 1)));
  const char *first = comment + strspn(comment, "; \t");
  return *comment == ';' && ((closed && digit && digit < end) || strncasecmp(first, "linspace(", 9) == 0 ||
                             strncasecmp(first, "geomspace(", 10) == 0);
}

/* Takes the quotes or the comment off what follows a key's = sign. */
static int bare_value(parser *p, fs_key key, const char *name, char *text, char **value) {
  bool is_path = fs_key_is_path(key);
  text = fs_trim(text);
  *value = text;
  if (*text == '"' || *text == '\'') {
    char *close = strchr(text + 1, *text);
    if (!close) return fs_refuse("the quote in %.60s is not closed", text);
    const char *after = fs_trim(close + 1);
    if (*after && *after != ';' && *after != '#')
      return fs_refuse("\"%.60s\" follows the closing quote", after);
    *close = 0;
    *value = text + 1;
    return 0;
  }
  char *end = text;
  while (*end && !starts_comment(end, is_path || *text == '/')) end++;
  if (!is_path && continues_list(end))
    fs_warn(&p->config->warnings, NULL,
            "%s line %d: \"%.40s\" is a comment, and no part of %s.%s; put commas between the values of a "
            "sweep, or # before a comment",
            p->path, p->number, end, fs_key_section(key), name);
  if (((key == FS_KEY_FIXED || key == FS_KEY_ELEMENT_TOTALS) && *end == ';' && strchr(end, ':') &&
       strpbrk(strchr(end, ':'), "0123456789")) ||
      (key == FS_KEY_MOBILE && *end == ';' && !isspace((unsigned char)end[-1])))
    return fs_refuse("\"%.40s\" could be a comment or more of defects.%s; put commas between the entries, or "
                     "# before a comment",
                     end, fs_key_name(key));
  *end = 0;
  fs_trim(text);
  return 0;
}

/* Text copied from a web page has non-breaking spaces. Inside a word they stay: there they may belong to a
 * name, or group a number's digits. */
static void blank_hard_spaces(char *line) {
  static const char edges[] = " \t=:,;#[]()";
  for (char *at = strstr(line, HARD_SPACE); at; at = strstr(at + 2, HARD_SPACE))
    if (at == line || strchr(edges, at[-1]) || strchr(edges, at[2]) || strncmp(at + 2, HARD_SPACE, 2) == 0)
      memset(at, ' ', 2);
}

/* inih sees each line without its indentation, which it would take for a continuation, and only as much as
 * its buffer holds. take_pair reads the value from the whole line. */
static char *next_line(char *buffer, int size, void *stream) {
  parser *p = stream;
  if (p->error || !*p->rest) return NULL;
  char *end = p->rest + strcspn(p->rest, "\r\n");
  char *line = p->rest;
  p->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != 0);
  *end = 0;
  p->number++;
  blank_hard_spaces(line);
  p->line = fs_trim(line);
  const char *close = *p->line == '[' ? strchr(p->line, ']') : NULL;
  if (close && strcspn(close, "=") < strcspn(close, ";#")) {
    p->error =
        fs_refuse("%s line %d: put the key on a line of its own, below the section", p->path, p->number);
    return NULL;
  }
  snprintf(buffer, (size_t)size, "%.*s\n", size - 3, p->line);
  return buffer;
}

static int take_pair(void *user, const char *section, const char *name, const char *shortened) {
  (void)shortened;
  parser *p = user;
  char trimmed[64];
  char *value = NULL;
  fs_key key = 0;
  snprintf(trimmed, sizeof trimmed, "%s", section);
  const bool element = names_element(fs_trim(trimmed), name);
  int error = element ? 0 : find_key(fs_trim(trimmed), name, &key);
  if (!error)
    error = bare_value(p, element ? FS_KEY_COMBINE : key, name, p->line + strcspn(p->line, "=:") + 1, &value);
  if (!error)
    error = element ? fs_config_set_potential(p->config, name, value, p->number)
                    : assign(p->config, key, value, p->path, p->number);
  if (error)
    p->error = fs_fail(error, "%s line %d: %s%s", p->path, p->number, fermisolve_last_error(),
                       value && strstr(value, HARD_SPACE) ? " (it holds a non-breaking space)" : "");
  return 1;
}

static int read_file(fs_config *config, const char *path) {
  FILE *file = fopen(path, "rb");
  char *text = file ? malloc(FS_MAX_CONFIG_BYTES + 2) : NULL;
  size_t size = text ? fread(text, 1, FS_MAX_CONFIG_BYTES + 1, file) : 0;
  int error = !text || ferror(file) ? fs_refuse("cannot read config %s: %s", path, strerror(errno)) : 0;
  if (!error && memchr(text, 0, size))
    error = fs_refuse("%s is not a config: it is binary or UTF-16, and a config is UTF-8 text", path);
  if (!error && size > FS_MAX_CONFIG_BYTES) error = fs_refuse("config %s is over the limit of 1 MiB", path);
  if (!error) {
    text[size] = 0;
    parser p = {.config = config, .path = path, .rest = text};
    int bad_line = ini_parse_stream(next_line, &p, take_pair, &p);
    error = bad_line ? fs_refuse("%s line %d: expected [section] or key = value", path, bad_line) : p.error;
  }
  if (file) fclose(file);
  free(text);
  return error;
}

/* Changes the text. */
static int apply_override(fs_config *config, char *text) {
  char *equals = strchr(text, '=');
  char *dot = strchr(text, '.');
  if (!equals || !dot || dot > equals)
    return fs_refuse("\"%.100s\" is not of the form section.key=value", text);
  *equals = 0;
  *dot = 0;
  const char *section = fs_trim(text);
  const char *name = fs_trim(dot + 1);
  const char *value = fs_trim(equals + 1);
  if (names_element(section, name)) return fs_config_set_potential(config, name, value, 0);
  fs_key key = 0;
  FS_TRY(find_key(section, name, &key));
  return assign(config, key, value, "", 0);
}

int fs_config_override(fs_config *config, const char *setting) {
  char *copy = strdup(setting);
  const int error = copy ? apply_override(config, copy) : fs_out_of_memory("an override");
  free(copy);
  return error && config->path ? fs_blame(error, "command line") : error;
}

int fs_config_load(fs_config *config, const char *path, int override_count, char *const *overrides) {
  const fs_setting *of = config->of;
  config->path = path;
  if (path) FS_TRY(read_file(config, path));
  for (int i = 0; i < override_count; i++) FS_TRY(fs_config_override(config, overrides[i]));
  if (!of[FS_KEY_FILE].text)
    return fs_refuse("%s names no input: add file = NAME.h5 under [input]", path ? path : "the config");
  if (!of[FS_KEY_OUTPUT_FILE].text)
    FS_TRY(set_path(config, FS_KEY_OUTPUT_FILE, path ? path : "", "report.h5"));
  for (int i = 0; i < FS_COUNT_OF(defaults); i++)
    if (!of[defaults[i].key].text) FS_TRY(fs_config_set(config, defaults[i].key, defaults[i].text));
  int64_t temperatures = fs_config_axis(config, FS_SWEPT_WIDTHS).count;
  int64_t excesses = fs_config_axis(config, FS_SWEPT_FILLINGS).count;
  if (temperatures * excesses > FS_MAX_POINTS)
    return fs_refuse("the sweep has %lld x %lld points; the limit is %d", (long long)temperatures,
                     (long long)excesses, FS_MAX_POINTS);
  if (temperatures + excesses && !of[FS_KEY_DEFECTS_FILE].text && of[FS_KEY_OCCUPATIONS].integer)
    return fs_refuse("output.occupations cannot be combined with a sweep");
  return 0;
}

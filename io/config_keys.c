/* The config's keys: what each may hold, and how it is printed. */
#include "common.h"
#include "io/config.h"
#include "io/units.h"
#include <strings.h>
#include <zlib.h>

typedef enum {
  PATH,
  DATASET,
  DATASET_OR_NUMBER,
  NUMBER,
  INTEGER,
  NAME,
  TRUTH,
  SIZE,
  LIST,
  MESH,
  TEXT
} value_kind;

const char *fs_transfer_name(int transfer) {
  static const char *const names[] = {"auto", "copy", "mapped"};
  return transfer >= 0 && transfer < FS_COUNT_OF(names) ? names[transfer] : NULL;
}

static const char *name_of_two(int number, const char *first, const char *second) {
  if (number > 1) return NULL;
  return number ? second : first;
}

/* In the order of fermisolve_mesh's numbers. */
static const char *diagonal_name(int number) {
  static const char *const names[] = {"shortest", "0", "1", "2", "3"};
  return number < FS_COUNT_OF(names) ? names[number] : NULL;
}

static const char *writers_name(int number) {
  static const char *const names[] = {"auto", "root", "all"};
  return number < FS_COUNT_OF(names) ? names[number] : NULL;
}

/* In each pair, the first is the default. */
static const char *statistics_name(int number) {
  return name_of_two(number, "exclusion", "dilute");
}
static const char *freeze_name(int number) {
  return name_of_two(number, "totals", "states");
}
static const char *combine_name(int number) {
  return name_of_two(number, "points", "grid");
}

static const struct {
  const char *section, *name;
  value_kind kind;
  bool nonnegative, automatic, optional;
  int64_t least, most;
  fs_namer names;
  fs_key_group group;
} keys[FS_KEYS] = {
    [FS_KEY_FILE] = {"input", "file", .kind = PATH},
    [FS_KEY_LEVELS] = {"input", "levels", .kind = DATASET},
    [FS_KEY_OFFSETS] = {"input", "offsets", .kind = DATASET, .optional = true},
    [FS_KEY_NAMES] = {"input", "names", .kind = DATASET, .optional = true},
    [FS_KEY_SYSTEM_AXES] = {"input", "system_axes", .kind = INTEGER, .most = 31},
    [FS_KEY_WEIGHTS] = {"input", "weights", .kind = DATASET_OR_NUMBER, .nonnegative = true},
    [FS_KEY_ELECTRONS] = {"input", "electrons", .kind = DATASET_OR_NUMBER, .nonnegative = true},
    [FS_KEY_EXCESS] = {"input", "excess", .kind = DATASET_OR_NUMBER, .group = FS_EXCESSES},
    [FS_KEY_EXCESS_CM3] = {"input", "excess_cm3", .kind = DATASET_OR_NUMBER, .group = FS_EXCESSES},
    [FS_KEY_EXCESS_CM2] = {"input", "excess_cm2", .kind = DATASET_OR_NUMBER, .group = FS_EXCESSES},
    [FS_KEY_KT] = {"input", "kT", .kind = DATASET_OR_NUMBER, .nonnegative = true, .group = FS_WIDTHS},
    [FS_KEY_TEMPERATURE] = {"input", "temperature", .kind = DATASET_OR_NUMBER, .nonnegative = true,
                            .group = FS_WIDTHS},
    [FS_KEY_GUESS] = {"input", "guess", .kind = DATASET_OR_NUMBER, .optional = true},
    [FS_KEY_VOLUME] = {"input", "volume", .kind = DATASET_OR_NUMBER, .nonnegative = true, .optional = true},
    [FS_KEY_AREA] = {"input", "area", .kind = DATASET_OR_NUMBER, .nonnegative = true, .optional = true},
    [FS_KEY_GAP] = {"input", "gap", .kind = DATASET_OR_NUMBER, .nonnegative = true, .optional = true,
                    .group = FS_CORRECTIONS},
    [FS_KEY_SCISSOR] = {"input", "scissor", .kind = DATASET_OR_NUMBER, .optional = true,
                        .group = FS_CORRECTIONS},
    [FS_KEY_MU] = {"input", "mu", .kind = DATASET_OR_NUMBER, .optional = true},
    [FS_KEY_VELOCITIES] = {"input", "velocities", .kind = DATASET},
    [FS_KEY_UNIT] = {"input", "unit", .kind = NAME, .names = fermisolve_unit_name},
    [FS_KEY_SMEARING] = {"solver", "smearing", .kind = NAME, .names = fermisolve_smearing_name},
    [FS_KEY_ORDER] = {"solver", "order", .kind = INTEGER, .least = 1, .most = FERMISOLVE_MAX_ORDER},
    [FS_KEY_TOLERANCE] = {"solver", "closed_shell_tolerance", .kind = NUMBER, .nonnegative = true},
    [FS_KEY_DIAGONAL] = {"solver", "diagonal", .kind = NAME, .names = diagonal_name},
    [FS_KEY_SHARE_WITHIN] = {"solver", "share_within", .kind = NUMBER, .nonnegative = true},
    [FS_KEY_MESH] = {"interpolate", "mesh", .kind = MESH, .automatic = true, .optional = true},
    [FS_KEY_MESH_TOLERANCE] = {"interpolate", "tolerance", .kind = NUMBER, .nonnegative = true},
    [FS_KEY_MULTIPLIER] = {"interpolate", "multiplier", .kind = NUMBER, .nonnegative = true},
    [FS_KEY_RELAXATION_TIME] = {"transport", "relaxation_time", .kind = NUMBER, .nonnegative = true},
    [FS_KEY_LATTICE_CONDUCTIVITY] = {"transport", "lattice_conductivity", .kind = NUMBER,
                                     .nonnegative = true},
    [FS_KEY_SWEEP_TEMPERATURE] = {"sweep", "temperature", .kind = LIST, .nonnegative = true,
                                  .group = FS_SWEPT_WIDTHS},
    [FS_KEY_SWEEP_KT] = {"sweep", "kT", .kind = LIST, .nonnegative = true, .group = FS_SWEPT_WIDTHS},
    [FS_KEY_SWEEP_EXCESS_CM3] = {"sweep", "excess_cm3", .kind = LIST, .group = FS_SWEPT_FILLINGS},
    [FS_KEY_SWEEP_EXCESS_CM2] = {"sweep", "excess_cm2", .kind = LIST, .group = FS_SWEPT_FILLINGS},
    [FS_KEY_SWEEP_EXCESS] = {"sweep", "excess", .kind = LIST, .group = FS_SWEPT_FILLINGS},
    [FS_KEY_SWEEP_MU] = {"sweep", "mu", .kind = LIST, .group = FS_SWEPT_FILLINGS},
    [FS_KEY_ANNEAL_TEMPERATURE] = {"sweep", "anneal_temperature", .kind = LIST, .nonnegative = true},
    [FS_KEY_ANNEAL_GAP_CHANGE] = {"sweep", "anneal_gap_change", .kind = LIST},
    [FS_KEY_DEFECTS_FILE] = {"defects", "file", .kind = PATH},
    [FS_KEY_VBM] = {"defects", "vbm", .kind = DATASET_OR_NUMBER, .optional = true},
    [FS_KEY_STATISTICS] = {"defects", "statistics", .kind = NAME, .names = statistics_name},
    [FS_KEY_FIXED] = {"defects", "fixed_cm3", .kind = TEXT, .optional = true},
    [FS_KEY_FREEZE] = {"defects", "freeze", .kind = NAME, .names = freeze_name},
    [FS_KEY_MOBILE] = {"defects", "mobile", .kind = TEXT, .optional = true},
    [FS_KEY_ELEMENT_TOTALS] = {"defects", "elements_cm3", .kind = TEXT, .optional = true},
    [FS_KEY_POTENTIALS_FILE] = {"potentials", "file", .kind = PATH},
    [FS_KEY_PHASES] = {"potentials", "phases", .kind = PATH},
    [FS_KEY_HOST] = {"potentials", "host", .kind = TEXT},
    [FS_KEY_REGION] = {"potentials", "region", .kind = TEXT, .optional = true},
    [FS_KEY_OXYGEN_PRESSURE] = {"potentials", "oxygen_pressure", .kind = LIST, .optional = true},
    [FS_KEY_COMBINE] = {"potentials", "combine", .kind = NAME, .names = combine_name},
    [FS_KEY_BACKEND] = {"run", "backend", .kind = NAME, .names = fermisolve_backend_name},
    [FS_KEY_TRANSFER] = {"run", "transfer", .kind = NAME, .names = fs_transfer_name},
    [FS_KEY_CHUNK_SIZE] = {"run", "chunk_size", .kind = SIZE, .automatic = true},
    [FS_KEY_THREADS] = {"run", "threads", .kind = INTEGER, .automatic = true, .least = 1,
                        .most = FS_MAX_THREADS},
    [FS_KEY_VALIDATE] = {"run", "validate", .kind = INTEGER, .automatic = true, .most = (int64_t)1e15},
    [FS_KEY_RESUME] = {"run", "resume", .kind = TRUTH},
    [FS_KEY_CHECKPOINT_INTERVAL] = {"run", "checkpoint_interval", .kind = NUMBER, .nonnegative = true},
    [FS_KEY_OUTPUT_FILE] = {"output", "file", .kind = PATH},
    [FS_KEY_OCCUPATIONS] = {"output", "occupations", .kind = TRUTH},
    [FS_KEY_PROPERTIES] = {"output", "properties", .kind = TRUTH},
    [FS_KEY_TRANSPORT] = {"output", "transport", .kind = TRUTH},
    [FS_KEY_CHARGE_STATES] = {"output", "charge_states", .kind = TRUTH},
    [FS_KEY_WRITERS] = {"output", "writers", .kind = NAME, .names = writers_name},
};

const char *fs_key_section(fs_key key) {
  return keys[key].section;
}
const char *fs_key_name(fs_key key) {
  return keys[key].name;
}

bool fs_key_is_path(fs_key key) {
  return keys[key].kind == PATH;
}
fs_key_group fs_group_of_key(fs_key key) {
  return keys[key].group;
}

fs_key fs_config_chosen(const fs_config *config, fs_key_group group) {
  fs_key key = 0;
  while (key < FS_KEYS && !(keys[key].group == group && config->of[key].text)) key++;
  return key;
}

static int check_number(fs_key key, double value) {
  if (!isfinite(value) && key != FS_KEY_GUESS) return fs_refuse("%g is not finite", value);
  return keys[key].nonnegative && value < 0 ? fs_refuse("%g is negative", value) : 0;
}

/* Returns whether the text is a word that stands in place of the key's kind of value. */
static bool take_special_word(fs_key key, fs_setting *setting) {
  if (keys[key].optional && strcasecmp(setting->text, "none") == 0)
    setting->none = true;
  else if (keys[key].automatic && strcasecmp(setting->text, "auto") == 0)
    setting->integer = key == FS_KEY_VALIDATE ? FERMISOLVE_VALIDATE_AUTO : 0;
  else if (key == FS_KEY_VALIDATE && strcasecmp(setting->text, "all") == 0)
    setting->integer = FERMISOLVE_VALIDATE_ALL;
  else
    return false;
  return true;
}

int fs_parse_mesh(const char *text, fs_list *divisions) {
  const char *rest = text;
  while (*rest && divisions->count < 3) {
    char *end;
    const long count = strtol(rest, &end, 10);
    if (count < 1) break;
    FS_TRY(fs_list_append(divisions, (double)count));
    rest = end + strspn(end, " \t,xX");
    if (strncmp(rest, "\u00d7", 2) == 0) rest += 2;
  }
  if (!*rest && divisions->count == 3) return 0;
  return fs_refuse("\"%.60s\" is not three positive whole numbers, such as 48, 48, 48", text);
}

static int parse(fs_key key, fs_setting *setting) {
  const char *text = setting->text;
  const value_kind kind = keys[key].kind;
  int number = 0;
  bool truth = false;
  if (!*text) return fs_refuse("the value is missing");
  if (take_special_word(key, setting)) return 0;
  if (kind == DATASET || (kind == DATASET_OR_NUMBER && *text == '/')) {
    setting->dataset = text;
    return 0;
  }
  switch (kind) {
  case DATASET_OR_NUMBER:
  case NUMBER:
    if (!fs_parse_number(text, &setting->number)) return check_number(key, setting->number);
    return fs_refuse("%s%s", fermisolve_last_error(),
                     kind == NUMBER || strchr(text, ',') ? "" : ", nor a dataset, which starts with /");
  case INTEGER: return fs_parse_integer(text, keys[key].least, keys[key].most, &setting->integer);
  case MESH: return fs_parse_mesh(text, &setting->list);
  case SIZE: return fs_parse_size(text, &setting->integer);
  case NAME:
    FS_TRY(fs_parse_name(text, keys[key].names, &number));
    setting->integer = number;
    return 0;
  case TRUTH:
    FS_TRY(fs_parse_truth(text, &truth));
    setting->integer = truth;
    return 0;
  case LIST:
    FS_TRY(fs_parse_list(text, &setting->list));
    for (int64_t i = 0; i < setting->list.count; i++) FS_TRY(check_number(key, setting->list.values[i]));
    return 0;
  default: return 0;
  }
}

void fs_config_unset(fs_config *config, fs_key key) {
  free(config->of[key].text);
  free(config->of[key].list.values);
  config->of[key] = (fs_setting){0};
}

int fs_config_set(fs_config *config, fs_key key, const char *text) {
  char *copy = strdup(text);
  fs_config_unset(config, key);
  config->of[key].text = copy;
  return copy ? parse(key, &config->of[key]) : fs_out_of_memory("the config");
}

int fs_config_set_potential(fs_config *config, const char *element, const char *text, int line) {
  fs_potential *own = config->potentials;
  fs_potential *end = own + config->potential_count;
  while (own < end && strcasecmp(own->element, element) != 0) own++;
  if (own < end && (line || !own->setting.line)) return fs_refuse("potentials.%s is repeated", own->element);
  if (own == config->potentials + FERMISOLVE_MAX_ELEMENTS || strlen(element) >= sizeof own->element)
    return fs_refuse("there may be %d elements, with names of up to %d bytes", FERMISOLVE_MAX_ELEMENTS,
                     (int)sizeof own->element - 1);
  if (own == end) config->potential_count++;
  snprintf(own->element, sizeof own->element, "%s", element);
  free(own->setting.text);
  free(own->setting.list.values);
  own->setting = (fs_setting){.text = strdup(text), .line = line, .given = true};
  if (!own->setting.text) return fs_out_of_memory("the config");
  return parse(FS_KEY_ANNEAL_GAP_CHANGE, &own->setting)
             ? fs_refuse("potentials.%s: %s", element, fermisolve_last_error())
             : 0;
}

int fs_config_blame(const fs_config *config, int line, const char *section, const char *name) {
  if (line)
    return fs_refuse("%s line %d: %s.%s: %s", config->path, line, section, name, fermisolve_last_error());
  return fs_refuse("%s%s.%s: %s", config->path ? "command line: " : "", section, name,
                   fermisolve_last_error());
}

void fs_config_free(fs_config *config) {
  for (int p = 0; p < config->potential_count; p++) {
    free(config->potentials[p].setting.text);
    free(config->potentials[p].setting.list.values);
  }
  for (fs_key key = 0; key < FS_KEYS; key++) fs_config_unset(config, key);
  fs_warnings_free(&config->warnings);
  fs_warnings_free(&config->notes);
}

const char *fs_config_text(const fs_config *config, fs_key key) {
  const fs_setting *setting = &config->of[key];
  return keys[key].kind == NAME ? keys[key].names((int)setting->integer) : setting->text;
}

void fs_config_print(const fs_config *config, FILE *out) {
  const char *section = "";
  for (fs_key key = 0; key < FS_KEYS; key++) {
    const fs_setting *setting = &config->of[key];
    const int elements = key == FS_KEY_COMBINE ? config->potential_count : 0;
    if (!setting->text && !elements) continue;
    if (strcmp(section, keys[key].section) != 0)
      fprintf(out, "%s[%s]\n", *section ? "\n" : "", keys[key].section);
    section = keys[key].section;
    for (int p = 0; p < elements; p++)
      fprintf(out, "%s = %s\n", config->potentials[p].element, config->potentials[p].setting.text);
    if (!setting->text) continue;
    const char *quote = strpbrk(setting->text, ";#'") ? "\"" : "";
    if (strchr(setting->text, '"')) quote = "'";
    fprintf(out, "%s = %s%s%s\n", keys[key].name, quote, fs_config_text(config, key), quote);
  }
}

void fs_config_fingerprint(const fs_config *config, FILE *out) {
  for (fs_key key = 0; key < FS_KEYS; key++) {
    const fs_setting *setting = &config->of[key];
    value_kind kind = keys[key].kind;
    if (kind == PATH || kind == TEXT || key == FS_KEY_WRITERS ||
        (strcmp(keys[key].section, "run") == 0 && key != FS_KEY_BACKEND))
      continue;
    fprintf(out, "%s.%s: ", keys[key].section, keys[key].name);
    if (!setting->text || setting->none)
      fputs("not set\n", out);
    else if (setting->dataset)
      fprintf(out, "%s\n", setting->dataset);
    else if (kind == NAME)
      fprintf(out, "%s\n", keys[key].names((int)setting->integer));
    else if (kind == TRUTH)
      fputs(setting->integer ? "true\n" : "false\n", out);
    else if (kind == LIST || kind == MESH)
      fprintf(out, "%lld values with checksum %08lx\n", (long long)setting->list.count,
              crc32(0, (const Bytef *)setting->list.values, (uInt)setting->list.count * 8));
    else
      fprintf(out, "%s\n",
              fs_exact_digits(kind == INTEGER ? (double)setting->integer : setting->number).text);
  }
}

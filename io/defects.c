/* What the config says about a table of defects: potentials, anneals, and what is fixed or mobile. */
#include "io/defects.h"
#include "io/units.h"

#include <zlib.h>

static bool is_on(const fs_config *config, fs_key key) {
  return fs_is_set(&config->of[key]) &&
         (config->of[key].integer ||
          (key != FS_KEY_CHARGE_STATES && key != FS_KEY_OCCUPATIONS && key != FS_KEY_PROPERTIES));
}

static int refuse_strays(const fs_config *config) {
  const char *reason = "it needs a table of defects; set defects.file";
  for (fs_key key = 0; key < FS_KEYS; key++)
    if (((key >= FS_KEY_ANNEAL_TEMPERATURE && key <= FS_KEY_COMBINE) || key == FS_KEY_CHARGE_STATES) &&
        is_on(config, key))
      return fs_refuse_key(config, key, "%s", reason);
  if (!config->potential_count) return 0;
  fs_set_error("%s", reason);
  return fs_config_blame(config, config->potentials->setting.line, "potentials", config->potentials->element);
}

static int check_keys(const fs_config *config) {
  static const fs_key of_anneal[] = {FS_KEY_FREEZE, FS_KEY_MOBILE, FS_KEY_ANNEAL_GAP_CHANGE};
  static const fs_key foreign[] = {FS_KEY_OCCUPATIONS, FS_KEY_PROPERTIES, FS_KEY_SWEEP_MU, FS_KEY_MU};
  const int64_t anneals = config->of[FS_KEY_ANNEAL_TEMPERATURE].list.count;
  const int64_t changes = config->of[FS_KEY_ANNEAL_GAP_CHANGE].list.count;
  for (int i = 0; i < FS_COUNT_OF(of_anneal); i++)
    if (!anneals && is_on(config, of_anneal[i]))
      return fs_refuse_key(config, of_anneal[i], "it needs an anneal; set sweep.anneal_temperature");
  for (int i = 0; i < FS_COUNT_OF(foreign); i++)
    if (is_on(config, foreign[i]))
      return fs_refuse_key(config, foreign[i], "it cannot be combined with defects");
  if (changes > 1 && changes != anneals)
    return fs_refuse_key(config, FS_KEY_ANNEAL_GAP_CHANGE,
                         "it has %lld values for %lld anneals; give one, or one for each", (long long)changes,
                         (long long)anneals);
  return 0;
}

static int find_defect(const fs_defect_table *table, const char *name, int64_t *defect) {
  int64_t nearest = 0;
  for (*defect = 0; *defect < table->names.count; ++*defect) {
    if (strcmp(table->names.items[*defect], name) == 0) return 0;
    if (fs_edit_distance(name, table->names.items[*defect]) <
        fs_edit_distance(name, table->names.items[nearest]))
      nearest = *defect;
  }
  return fs_refuse("the table has no defect \"%.60s\"; did you mean %s?", name, table->names.items[nearest]);
}

static int set_once(double *place, double value, const char *name) {
  if (!isnan(*place)) return fs_refuse("%s is fixed twice", name);
  *place = value;
  return 0;
}

/* "name: value" or "name charge: value". */
static int take_fixed(fs_input_defects *d, char *entry) {
  char *colon = strchr(entry, ':');
  int64_t defect;
  int64_t charge;
  int64_t found = 0;
  double value;
  if (!colon) return fs_refuse("\"%.60s\" is not of the form name: value, or name charge: value", entry);
  *colon = 0;
  char *state = fs_trim(entry) + strcspn(entry, " \t");
  if (*state) *state++ = 0;
  FS_TRY(find_defect(&d->table, entry, &defect));
  FS_TRY(fs_parse_number(fs_trim(colon + 1), &value));
  if (!(value >= 0 && isfinite(value)))
    return fs_refuse("the value of %s is %s", entry, value < 0 ? "negative" : "not finite");
  if (!*state) return set_once(&d->fixed_totals[defect], value, entry);
  FS_TRY(fs_parse_charge(fs_trim(state), &charge));
  for (int64_t row = 0; row < d->table.rows; row++) {
    if (d->table.defect[row] != defect || d->table.charge[row] != charge) continue;
    FS_TRY(set_once(&d->fixed_states[row], value, entry));
    found++;
  }
  return found ? 0 : fs_refuse("%s has no state of charge %lld", entry, (long long)charge);
}

static bool can_reach(const fs_defect_table *table, int64_t element, double total) {
  bool adds = false;
  bool removes = false;
  for (int64_t row = 0; row < table->rows; row++) {
    adds |= table->atoms.values[row * table->elements.count + element] > 0;
    removes |= table->atoms.values[row * table->elements.count + element] < 0;
  }
  return (adds || total < 0) && (removes || total > 0);
}

/* "element: value". */
static int take_element_total(fs_input_defects *d, char *entry) {
  char *colon = strchr(entry, ':');
  double value;
  if (!colon) return fs_refuse("\"%.60s\" is not of the form element: value", entry);
  *colon = 0;
  const int64_t element = fs_find_element(&d->table.elements, fs_trim(entry));
  if (element < 0) return fs_refuse("the table of defects has no element \"%.60s\"", entry);
  FS_TRY(fs_parse_number(fs_trim(colon + 1), &value));
  if (!(fabs(value) < 1e100)) return fs_refuse("the total of %s is not finite", entry);
  if (!can_reach(&d->table, element, value))
    return fs_refuse("no potential gives %s a total of %g, since no defect %s it", entry, value,
                     value > 0 ? "adds" : "removes");
  d->conditions.held |= fs_element_bit(element);
  if (__builtin_popcountll(d->conditions.held) > FERMISOLVE_MAX_HELD_ELEMENTS)
    return fs_refuse("up to %d elements may have a fixed total", FERMISOLVE_MAX_HELD_ELEMENTS);
  return set_once(&d->conditions.totals[element], value, entry);
}

static int take_mobile(fs_input_defects *d, char *entry) {
  int64_t defect;
  FS_TRY(find_defect(&d->table, entry, &defect));
  d->mobile[defect] = true;
  return 0;
}

static int take_entries(const fs_config *config, fs_key key, const char *separators,
                        int (*take)(fs_input_defects *, char *), fs_input_defects *d) {
  char *copy = strdup(fs_is_set(&config->of[key]) ? config->of[key].text : "");
  char *rest = copy;
  int error = copy ? 0 : fs_out_of_memory("the config");
  while (!error && rest) {
    char *entry = fs_trim(strsep(&rest, separators));
    if (*entry) error = take(d, entry);
  }
  free(copy);
  return error ? fs_refuse_key(config, key, "%s", fermisolve_last_error()) : 0;
}

static void add_to_checksum(fs_input_defects *d, const void *data, int64_t count) {
  d->checksum = crc32(d->checksum, (const Bytef *)&count, sizeof count);
  if (count) d->checksum = crc32(d->checksum, data, (uInt)count * 8);
}

/* Points the axis at a copy of its values times the factor. */
static int convert(fs_input_defects *d, double factor, fermisolve_axis *axis) {
  if (!axis->values) return 0;
  double *values = fs_allocate(axis->count, sizeof *values);
  d->converted[d->converted_count++] = values;
  if (!values) return fs_out_of_memory("the defects");
  for (int64_t i = 0; i < axis->count; i++) values[i] = axis->values[i] * factor;
  axis->values = values;
  add_to_checksum(d, values, axis->count);
  return 0;
}

static int describe_growth(double per_ev, fs_input_defects *d) {
  const fs_conditions *conditions = &d->conditions;
  const fs_lines *lines = &conditions->lines;
  fermisolve_axis starts = {.values = lines->starts.values, .count = lines->starts.count};
  fermisolve_axis ends = {.values = lines->ends.values, .count = lines->ends.count};
  memcpy(d->converted_potentials, conditions->axes, sizeof conditions->axes);
  for (int e = 0; e < conditions->elements; e++) FS_TRY(convert(d, per_ev, &d->converted_potentials[e]));
  FS_TRY(convert(d, per_ev, &starts));
  FS_TRY(convert(d, per_ev, &ends));
  d->growth = (fermisolve_growth){.totals = conditions->totals,
                                  .lines = lines->count,
                                  .first_points = lines->first_points,
                                  .starts = starts.values,
                                  .ends = ends.values};
  if (lines->count) add_to_checksum(d, lines->first_points, lines->count + 1);
  if (conditions->held) add_to_checksum(d, conditions->totals, conditions->elements);
  return 0;
}

static int describe(const fs_config *config, fs_input_defects *d) {
  const fs_setting *of = config->of;
  const fs_defect_table *t = &d->table;
  const fs_list kelvin = of[FS_KEY_ANNEAL_TEMPERATURE].list;
  const fs_list change = of[FS_KEY_ANNEAL_GAP_CHANGE].list;
  const double per_ev = 1 / fermisolve_unit_in_ev((int)of[FS_KEY_UNIT].integer);
  fermisolve_axis energies = {.values = t->energy, .count = t->rows};
  FS_TRY(convert(d, per_ev, &energies));
  d->anneals = fs_larger(1, kelvin.count);
  d->problem = (fermisolve_defects){
      .rows = t->rows,
      .defects = t->names.count,
      .elements = t->elements.count,
      .defect = t->defect,
      .site = t->site,
      .charge = t->charge,
      .energy = energies.values,
      .sites = t->sites,
      .degeneracy = t->degeneracy,
      .atoms = t->atoms.values,
      .potentials = d->converted_potentials,
      .dilute = of[FS_KEY_STATISTICS].integer,
      .fixed_totals = d->fixed_totals,
      .fixed_states = d->fixed_states,
      .anneal_kT_axis = {.values = kelvin.values, .count = kelvin.count, .repeat = d->points},
      .anneal_gap_change_axis = {.values = change.values, .count = change.count, .repeat = d->points},
      .freeze_states = of[FS_KEY_FREEZE].integer,
      .mobile = kelvin.count ? d->mobile : NULL};
  FS_TRY(convert(d, fermisolve_boltzmann((int)of[FS_KEY_UNIT].integer), &d->problem.anneal_kT_axis));
  FS_TRY(convert(d, per_ev, &d->problem.anneal_gap_change_axis));
  FS_TRY(describe_growth(per_ev, d));
  const void *const columns[] = {t->defect,     t->site,         t->charge,       t->sites,
                                 t->degeneracy, d->fixed_totals, d->fixed_states, d->mobile};
  for (int i = 0; i < FS_COUNT_OF(columns); i++) add_to_checksum(d, columns[i], t->rows);
  add_to_checksum(d, t->atoms.values, t->atoms.count);
  for (int64_t i = 0; i < t->names.count; i++)
    d->checksum = crc32(d->checksum, (const Bytef *)t->names.items[i], (uInt)strlen(t->names.items[i]) + 1);
  return 0;
}

static int read_table(fs_config *config, fs_defect_table *table) {
  const char *points = config->of[FS_KEY_POTENTIALS_FILE].text;
  fs_strings potentials = {0};
  int error = points ? fs_potentials_titles(points, &potentials) : 0;
  for (int p = 0; p < config->potential_count && !error; p++)
    error = fs_strings_add(&potentials, config->potentials[p].element);
  if (!error) error = fs_defect_table_read(table, config->of[FS_KEY_DEFECTS_FILE].text, &potentials, config);
  fs_strings_free(&potentials);
  return error;
}

int fs_defects_open(fs_config *config, fs_input_defects **defects) {
  if (!config->of[FS_KEY_DEFECTS_FILE].text) return refuse_strays(config);
  FS_TRY(check_keys(config));
  fs_input_defects *d = calloc(1, sizeof *d);
  *defects = d;
  if (!d) return fs_out_of_memory("the defects");
  FS_TRY(read_table(config, &d->table));
  for (int64_t row = 0; row < d->table.rows; row++) {
    d->fixed_totals[row] = FS_NAN;
    d->fixed_states[row] = FS_NAN;
  }
  FS_TRY(fs_conditions_open(&d->conditions, config, &d->table));
  FS_TRY(take_entries(config, FS_KEY_ELEMENT_TOTALS, ",", take_element_total, d));
  FS_TRY(fs_conditions_lay(&d->conditions, config));
  d->points = d->conditions.points;
  FS_TRY(take_entries(config, FS_KEY_FIXED, ",", take_fixed, d));
  FS_TRY(take_entries(config, FS_KEY_MOBILE, ", \t", take_mobile, d));
  return describe(config, d);
}

void fs_defects_close(fs_input_defects *d) {
  if (!d) return;
  fs_defect_table_free(&d->table);
  fs_conditions_free(&d->conditions);
  for (int i = 0; i < d->converted_count; i++) free(d->converted[i]);
  free(d);
}

int fs_defects_check(const fs_config *config, const fs_input_defects *d) {
  int64_t row;
  int in_fixed_value;
  const int error = fermisolve_check_defects(&d->problem, &row, &in_fixed_value);
  if (!error || row < 0) return config->path ? fs_blame(error, config->path) : error;
  const char *name = d->table.names.items[d->table.defect[row]];
  if (in_fixed_value) return fs_refuse_key(config, FS_KEY_FIXED, "%s: %s", name, fermisolve_last_error());
  return fs_refuse("%s line %ld: %s: %s", config->of[FS_KEY_DEFECTS_FILE].text, d->table.line[row], name,
                   fermisolve_last_error());
}

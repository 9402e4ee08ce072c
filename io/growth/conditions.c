#include "io/growth/conditions.h"
#include "io/growth/oxygen.h"

bool fs_has_growth_keys(const fs_config *config) {
  return fs_is_set(&config->of[FS_KEY_PHASES]) || fs_is_set(&config->of[FS_KEY_OXYGEN_PRESSURE]) ||
         fs_is_set(&config->of[FS_KEY_ELEMENT_TOTALS]);
}

static int check_keys(const fs_config *config) {
  const fs_setting *of = config->of;
  if (of[FS_KEY_POTENTIALS_FILE].text && (config->potential_count || of[FS_KEY_COMBINE].integer))
    return fs_refuse_key(config, FS_KEY_POTENTIALS_FILE,
                         "it lists whole points, so it cannot be combined with lists or a grid");
  if (of[FS_KEY_PHASES].text && !of[FS_KEY_HOST].text)
    return fs_refuse_key(config, FS_KEY_PHASES, "it needs potentials.host, the formula of one of its rows");
  for (fs_key key = FS_KEY_HOST; key <= FS_KEY_REGION; key++)
    if (fs_is_set(&of[key]) && !of[FS_KEY_PHASES].text)
      return fs_refuse_key(config, key, "it needs a table of phases; set potentials.phases");
  return 0;
}

/* The run's own temperatures, in kelvin. Each stands once for each doping, as it does among the results. */
static int list_own_temperatures(const fs_config *config, fs_list *kelvin) {
  const fs_key swept = fs_config_chosen(config, FS_SWEPT_WIDTHS);
  const fs_key key = swept == FS_KEYS ? fs_config_chosen(config, FS_WIDTHS) : swept;
  if (key == FS_KEYS || config->of[key].dataset)
    return fs_refuse("it needs a temperature; set sweep.anneal_temperature or sweep.temperature");
  const fs_setting *setting = &config->of[key];
  const bool is_width = key == FS_KEY_KT || key == FS_KEY_SWEEP_KT;
  const double per_kelvin = is_width ? fermisolve_boltzmann((int)config->of[FS_KEY_UNIT].integer) : 1;
  if (setting->list.count < 2)
    return fs_list_append(kelvin, (swept == key ? *setting->list.values : setting->number) / per_kelvin);
  const int64_t dopings = fs_larger(1, fs_config_axis(config, FS_SWEPT_FILLINGS).count);
  for (int64_t i = 0; i < setting->list.count * dopings; i++)
    FS_TRY(fs_list_append(kelvin, setting->list.values[i / dopings] / per_kelvin));
  return 0;
}

static int take_pressures(fs_conditions *conditions, const fs_config *config) {
  const fs_list pressures = config->of[FS_KEY_OXYGEN_PRESSURE].list;
  const fs_list anneals = config->of[FS_KEY_ANNEAL_TEMPERATURE].list;
  conditions->oxygen = (int)fs_find_element(&conditions->table->elements, "O");
  if (conditions->oxygen < 0) return fs_refuse("neither the table of defects nor the host has the element O");
  for (int64_t p = 0; p < pressures.count; p++)
    if (!(pressures.values[p] > 0)) return fs_refuse("a pressure must be above 0");
  conditions->pressures =
      (fermisolve_axis){.values = pressures.values, .count = pressures.count, .repeat = 1};
  for (int64_t a = 0; a < anneals.count; a++) FS_TRY(fs_list_append(&conditions->kelvin, anneals.values[a]));
  if (!anneals.count) FS_TRY(list_own_temperatures(config, &conditions->kelvin));
  conditions->temperatures = conditions->kelvin.count;
  for (int64_t t = 0; t < conditions->temperatures; t++)
    if (!(conditions->kelvin.values[t] >= FS_COLDEST_OXYGEN &&
          conditions->kelvin.values[t] <= FS_HOTTEST_OXYGEN))
      return fs_refuse("oxygen's table runs from %d to %d K, and a temperature is %g K", FS_COLDEST_OXYGEN,
                       FS_HOTTEST_OXYGEN, conditions->kelvin.values[t]);
  return 0;
}

int fs_conditions_open(fs_conditions *conditions, fs_config *config, fs_defect_table *table) {
  *conditions = (fs_conditions){.table = table, .temperatures = 1, .oxygen = -1};
  for (int e = 0; e < FERMISOLVE_MAX_ELEMENTS; e++) conditions->totals[e] = FS_NAN;
  FS_TRY(check_keys(config));
  if (config->of[FS_KEY_PHASES].text) {
    FS_TRY(fs_phases_read(&conditions->phases, config, table));
    FS_TRY(
        fs_blame(fs_find_region(&conditions->phases, &conditions->region), config->of[FS_KEY_PHASES].text));
  }
  conditions->elements = (int)table->elements.count;
  if (fs_is_set(&config->of[FS_KEY_OXYGEN_PRESSURE]) && take_pressures(conditions, config))
    return fs_refuse_key(config, FS_KEY_OXYGEN_PRESSURE, "%s", fermisolve_last_error());
  return 0;
}

/* Each element's potential must come from one place. */
static int check_element(const fs_conditions *conditions, const fs_config *config, int e) {
  const char *name = conditions->table->elements.items[e];
  const uint64_t bit = fs_element_bit(e);
  const fs_phase *host = conditions->phases.host;
  if (e == conditions->oxygen && (bit & conditions->listed))
    return fs_refuse_key(config, FS_KEY_OXYGEN_PRESSURE, "O has a list of potentials too; keep one");
  if ((bit & conditions->held) && ((bit & conditions->listed) || e == conditions->oxygen))
    return fs_refuse_key(config, FS_KEY_ELEMENT_TOTALS,
                         "the total of %s sets its potential, so leave that out", name);
  if (host && (bit & conditions->held & host->elements))
    return fs_refuse_key(config, FS_KEY_ELEMENT_TOTALS,
                         "%s is an element of the host, so the phases set its potential", name);
  if (e == conditions->oxygen || (bit & (conditions->listed | conditions->held))) return 0;
  if (host && (bit & (conditions->phases.named_elements | host->elements))) return 0;
  return fs_refuse("%s line %ld: column \"%s\" is an element, and has no potential; %sset it under "
                   "[potentials], or remove the column",
                   config->of[FS_KEY_DEFECTS_FILE].text, conditions->table->heading_line, name,
                   host ? "add its phases to their table, " : "");
}

static void warn_of_unstable_points(const fs_conditions *conditions, fs_config *config) {
  int64_t outside = 0;
  for (int64_t point = 0; point < conditions->points; point++) outside += !fs_is_stable_at(conditions, point);
  if (outside)
    fs_warn(&config->warnings, NULL,
            "%lld of the %lld points of potential lie outside the region where %s is stable, so no crystal "
            "grows there; /sweep/stable is 0 at those",
            (long long)outside, (long long)conditions->points, conditions->phases.host->name);
}

/* With phases and nothing else that chooses among the host's potentials, the points are the region's limits.
 */
static bool uses_region(const fs_conditions *conditions, const fs_config *config) {
  if (fs_is_set(&config->of[FS_KEY_REGION])) return true;
  return conditions->phases.host && conditions->oxygen < 0 && conditions->points == 1 &&
         !(conditions->listed & conditions->phases.host->elements);
}

int fs_conditions_lay(fs_conditions *conditions, fs_config *config) {
  FS_TRY(fs_find_lists(conditions, config));
  for (int e = 0; e < conditions->elements; e++) FS_TRY(check_element(conditions, config, e));
  if (!uses_region(conditions, config))
    FS_TRY(fs_complete_lists(conditions, config));
  else if (fs_lay_lines(conditions, config))
    return fs_refuse_key(config, fs_is_set(&config->of[FS_KEY_REGION]) ? FS_KEY_REGION : FS_KEY_PHASES, "%s",
                         fermisolve_last_error());
  if (conditions->phases.host) warn_of_unstable_points(conditions, config);
  return 0;
}

void fs_conditions_free(fs_conditions *conditions) {
  for (int e = 0; e < FERMISOLVE_MAX_ELEMENTS; e++) free(conditions->own_lists[e].values);
  free(conditions->kelvin.values);
  free(conditions->lines.first_points);
  free(conditions->lines.starts.values);
  free(conditions->lines.ends.values);
  free(conditions->first_at_pressure);
  free(conditions->phases.items);
  free(conditions->region.whole.corners);
  fs_strings_free(&conditions->labels);
  free(conditions->labelled.values);
}

/* Held elements come last and set no limit on others, since they lie below their own. */
void fs_raise_dopants(const fs_conditions *conditions, double *potentials, const fs_phase **limiting) {
  uint64_t known = conditions->phases.host->elements | conditions->listed;
  if (conditions->oxygen >= 0) known |= fs_element_bit(conditions->oxygen);
  for (int e = 0; e < conditions->elements; e++) {
    if ((known | conditions->held) & fs_element_bit(e)) continue;
    limiting[e] = fs_raise_to_solubility(&conditions->phases, e, known, potentials);
    known |= fs_element_bit(e);
  }
  for (int e = 0; e < conditions->elements; e++)
    if (conditions->held & fs_element_bit(e))
      limiting[e] = fs_raise_to_solubility(&conditions->phases, e, known, potentials);
}

void fs_potentials_at(const fs_conditions *conditions, int64_t number, double *potentials) {
  const fs_lines *lines = &conditions->lines;
  for (int e = 0; e < conditions->elements; e++) {
    const fermisolve_axis *axis = &conditions->axes[e];
    potentials[e] = axis->values[axis->count > 1 ? number / axis->repeat % axis->count : 0];
  }
  if (!lines->count) return;
  const fs_place_on_line place = fs_find_line(lines->first_points, lines->count, number);
  const int64_t first = place.line * conditions->elements;
  for (int e = 0; e < conditions->elements; e++)
    potentials[e] +=
        fs_along_line(lines->starts.values[first + e], lines->ends.values[first + e], place.fraction);
}

void fs_list_potentials(const fs_conditions *conditions, fs_range points, double *values) {
  for (int64_t point = points.first; point < points.first + points.count; point++) {
    double *own = values + (point - points.first) * conditions->elements;
    fs_potentials_at(conditions, point, own);
    for (int64_t t = 1; t < conditions->temperatures; t++) {
      double other[FERMISOLVE_MAX_ELEMENTS];
      fs_potentials_at(conditions, t * conditions->points + point, other);
      for (int e = 0; e < conditions->elements; e++)
        if (other[e] != own[e]) own[e] = FS_NAN;
    }
    for (int e = 0; e < conditions->elements; e++)
      if (conditions->held & fs_element_bit(e)) own[e] = FS_NAN;
  }
}

bool fs_is_stable_at(const fs_conditions *conditions, int64_t point) {
  for (int64_t t = 0; t < conditions->temperatures; t++) {
    double potentials[FERMISOLVE_MAX_ELEMENTS];
    fs_potentials_at(conditions, t * conditions->points + point, potentials);
    for (int e = 0; e < conditions->elements; e++)
      if (conditions->held & fs_element_bit(e)) potentials[e] = -FS_INFINITY; /* the solver judges these */
    if (!fs_is_stable(&conditions->phases, potentials)) return false;
  }
  return true;
}

double fs_pressure_at(const fs_conditions *conditions, int64_t point) {
  const fermisolve_axis *axis = &conditions->pressures;
  if (!conditions->lines.count) return axis->values[point / axis->repeat % axis->count];
  return axis->values[fs_find_line(conditions->first_at_pressure, axis->count, point).line];
}

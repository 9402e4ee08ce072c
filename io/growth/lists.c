/* Points of potential from lists: the config's, a file's, and one of pressures. Phases fill in what those
 * leave. */
#include "io/growth/conditions.h"
#include "io/growth/oxygen.h"

static int find_config_lists(const fs_config *config, const fs_strings *elements, const fs_potential **own) {
  for (const fs_potential *p = config->potentials; p < config->potentials + config->potential_count; p++) {
    const int64_t e = fs_find_element(elements, p->element);
    if (e < 0) {
      fs_set_error("the table of defects has no such element");
      return fs_config_blame(config, p->setting.line, "potentials", p->element);
    }
    own[e] = p;
  }
  return 0;
}

/* Where growth keys can give the other potentials, the file need not have a column for every element. */
static int read_file(fs_conditions *conditions, fs_config *config) {
  const char *path = config->of[FS_KEY_POTENTIALS_FILE].text;
  const fs_strings *elements = &conditions->table->elements;
  fs_strings titles = {0};
  char *names[FERMISOLVE_MAX_ELEMENTS];
  fs_strings wanted = {.items = names};
  fs_list lists[FERMISOLVE_MAX_ELEMENTS] = {{0}};
  int error = fs_potentials_titles(path, &titles);
  for (int e = 0; e < elements->count; e++)
    if (!fs_has_growth_keys(config) || fs_find_element(&titles, elements->items[e]) >= 0)
      names[wanted.count++] = elements->items[e];
  fs_strings_free(&titles);
  if (!error) error = fs_potentials_read(&wanted, path, lists, &config->notes);
  for (int i = 0; i < wanted.count; i++)
    conditions->own_lists[fs_find_element(elements, names[i])] = lists[i];
  return error;
}

/* Lays an axis along the points, after those that are laid already. */
static int lay_axis(fs_conditions *conditions, bool grid, fermisolve_axis *axis) {
  if (!grid && axis->count > 1 && conditions->points > 1 && axis->count != conditions->points)
    return fs_refuse("it has %lld values where another element has %lld; make them equal, or set "
                     "potentials.combine = grid",
                     (long long)axis->count, (long long)conditions->points);
  axis->repeat = grid ? conditions->points : 1;
  conditions->points = grid ? conditions->points * axis->count : fs_larger(conditions->points, axis->count);
  if (conditions->points * conditions->temperatures > FS_MAX_POINTS)
    return fs_refuse("the grid has over %d points", FS_MAX_POINTS);
  return 0;
}

int fs_find_lists(fs_conditions *conditions, fs_config *config) {
  static const double zero = 0;
  const bool grid = config->of[FS_KEY_COMBINE].integer;
  const fs_potential *own[FERMISOLVE_MAX_ELEMENTS] = {0};
  FS_TRY(config->of[FS_KEY_POTENTIALS_FILE].text
             ? read_file(conditions, config)
             : find_config_lists(config, &conditions->table->elements, own));
  conditions->points = 1;
  for (int e = conditions->elements - 1; e >= 0; e--) {
    const fs_list list = own[e] ? own[e]->setting.list : conditions->own_lists[e];
    fermisolve_axis *axis = &conditions->axes[e];
    *axis = (fermisolve_axis){.values = list.count ? list.values : &zero, .count = fs_larger(1, list.count)};
    if (list.count) conditions->listed |= fs_element_bit(e);
    if (lay_axis(conditions, grid, axis))
      return fs_config_blame(config, own[e] ? own[e]->setting.line : 0, "potentials",
                             conditions->table->elements.items[e]);
    if (e == conditions->oxygen && lay_axis(conditions, grid, &conditions->pressures))
      return fs_refuse_key(config, FS_KEY_OXYGEN_PRESSURE, "%s", fermisolve_last_error());
  }
  return 0;
}

static bool is_used_by_defects(const fs_defect_table *table, int element) {
  for (int64_t row = 0; row < table->rows; row++)
    if (table->atoms.values[row * table->elements.count + element] != 0) return true;
  return false;
}

/* Sets the `unset` potentials to those at the middle of the region, as far as the others allow. */
static int choose_middle(const fs_conditions *conditions, uint64_t unset, double *potentials) {
  const fs_phases *phases = &conditions->phases;
  fs_polytope part = conditions->region.whole;
  int error = 0;
  for (int axis = 0; axis < phases->host_element_count && !error; axis++) {
    if (unset & fs_element_bit(phases->host_elements[axis])) continue;
    fs_polytope cut = {0};
    error = fs_cut_polytope(&part, axis, potentials[phases->host_elements[axis]], &cut);
    if (part.corners != conditions->region.whole.corners) free(part.corners);
    part = cut;
  }
  for (int axis = 0; axis < phases->host_element_count; axis++)
    for (int64_t c = 0; (unset & fs_element_bit(phases->host_elements[axis])) && c < part.count; c++)
      potentials[phases->host_elements[axis]] += part.corners[c].potentials[axis] / (double)part.count;
  if (part.corners != conditions->region.whole.corners) free(part.corners);
  return error;
}

/* The host's `unset` potentials are 0 so far. One of them follows from the host's energy. */
static int complete_by_phases(const fs_conditions *conditions, uint64_t unset, double *potentials) {
  const fs_phase *host = conditions->phases.host;
  const fs_phase *limiting[FERMISOLVE_MAX_ELEMENTS];
  if (__builtin_popcountll(unset) > 1) FS_TRY(choose_middle(conditions, unset, potentials));
  if (unset) {
    const int e = __builtin_ctzll(unset);
    potentials[e] += fs_margin_of(host, potentials) * host->size / host->atoms[e];
  }
  fs_raise_dopants(conditions, potentials, limiting);
  return 0;
}

/* Several of the host's potentials may stay unset only if no result depends on them. */
static int check_unset(const fs_conditions *conditions, const fs_config *config, uint64_t unset) {
  const uint64_t dopants = ~(conditions->phases.host->elements | conditions->listed);
  for (int e = 0; __builtin_popcountll(unset) > 1 && e < conditions->elements; e++)
    if (((unset | dopants) & fs_element_bit(e)) && e != conditions->oxygen &&
        is_used_by_defects(conditions->table, e))
      return fs_refuse_key(config, FS_KEY_PHASES,
                           "the potential of %s stays free; choose it with potentials.region, such as "
                           "limits, or give all of the host's elements but one a potential",
                           conditions->table->elements.items[e]);
  return 0;
}

int fs_complete_lists(fs_conditions *conditions, const fs_config *config) {
  const fs_phase *host = conditions->phases.host;
  const uint64_t by_pressure = conditions->oxygen < 0 ? 0 : fs_element_bit(conditions->oxygen);
  const uint64_t unset = host ? host->elements & ~conditions->listed & ~by_pressure : 0;
  const uint64_t derived =
      host ? (fs_element_bit(conditions->elements) - 1) & ~conditions->listed : by_pressure;
  const int64_t count = conditions->temperatures * conditions->points;
  if (host) FS_TRY(check_unset(conditions, config, unset));
  for (int64_t number = 0; derived && number < count; number++) {
    double potentials[FERMISOLVE_MAX_ELEMENTS];
    fs_potentials_at(conditions, number, potentials);
    if (by_pressure)
      potentials[conditions->oxygen] = fs_oxygen_potential(
          conditions->kelvin.values[number / conditions->points], fs_pressure_at(conditions, number));
    if (host) FS_TRY(complete_by_phases(conditions, unset, potentials));
    for (int e = 0; e < conditions->elements; e++)
      if (derived & fs_element_bit(e)) FS_TRY(fs_list_append(&conditions->own_lists[e], potentials[e]));
  }
  for (int e = 0; e < conditions->elements; e++)
    if (derived & fs_element_bit(e))
      conditions->axes[e] =
          (fermisolve_axis){.values = conditions->own_lists[e].values, .count = count, .repeat = 1};
  return 0;
}

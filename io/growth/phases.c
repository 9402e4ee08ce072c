#include "io/growth/phases.h"
#include "io/titled_table.h"

#define TYPED_ACCURACY 1e-3 /* eV per atom */

enum { FORMULA, ENERGY, COLUMNS };

/* Returns whether all of the formula's elements are among those. */
static bool compose(const fs_formula *formula, const fs_strings *elements, fs_phase *phase) {
  for (int i = 0; i < formula->count; i++) {
    const int64_t e = fs_find_element(elements, formula->symbols[i]);
    if (e < 0) return false;
    phase->atoms[e] = formula->atoms[i];
    phase->size += formula->atoms[i];
    phase->elements |= fs_element_bit(e);
  }
  return true;
}

static int append(fs_phases *phases, const fs_phase *phase) {
  if (phases->count == FS_MOST_PHASES)
    return fs_refuse("there may be up to %d phases of these elements", FS_MOST_PHASES);
  fs_phase *items = fs_with_room(phases->items, phases->count, sizeof *items);
  if (!items) return fs_out_of_memory("the phases");
  phases->items = items;
  items[phases->count++] = *phase;
  return 0;
}

static int take_row(fs_phases *phases, fs_titled_table *table, const fs_row_of_cells *row,
                    const fs_strings *elements) {
  const char *text = fs_cell(row, table->cell_of[FORMULA]);
  fs_formula formula;
  fs_phase phase = {0};
  FS_TRY(fs_check_cells(table, row));
  FS_TRY(fs_parse_formula(text, &formula));
  FS_TRY(fs_take_number(table, row, ENERGY, FS_NAN, &phase.energy));
  if (fabs(phase.energy) > 1e6) return fs_refuse("the energy is %g eV", phase.energy);
  if (!compose(&formula, elements, &phase)) return 0;
  snprintf(phase.name, sizeof phase.name, "%s", text);
  fs_mend_utf8(phase.name);
  if (formula.count == 1 && phase.energy < -TYPED_ACCURACY * phase.size)
    fs_warn(table->notes, phase.name,
            "%s line %ld gives an element the energy %g eV; the energies must be of formation from the "
            "elements, and not total ones",
            table->path, row->line, phase.energy);
  phases->named_elements |= phase.elements;
  return append(phases, &phase);
}

static int read_rows(fs_phases *phases, fs_titled_table *table, const fs_strings *elements) {
  static const char *const titles[COLUMNS] = {"formula", "energy"};
  FS_TRY(fs_sheet_read(&table->sheet, table->path));
  FS_TRY(fs_find_heading(table, titles, COLUMNS));
  for (int c = 0; c < COLUMNS; c++) table->cell_of[c] = fs_find_cell(table->heading, titles[c]);
  for (const fs_row_of_cells *row = table->heading + 1; row < table->sheet.rows + table->sheet.count; row++)
    if (!row->comment) FS_TRY(fs_at_line(take_row(phases, table, row, elements), row));
  return 0;
}

/* An element that has a row, such as O2, keeps that name. */
static int add_pure_elements(fs_phases *phases, const fs_strings *elements) {
  for (int e = 0; e < elements->count; e++) {
    bool listed = false;
    for (const fs_phase *phase = phases->items; phase < phases->items + phases->count; phase++)
      listed |= phase->elements == fs_element_bit(e) && phase->energy <= 0;
    fs_phase pure = {.size = 1, .elements = fs_element_bit(e)};
    pure.atoms[e] = 1;
    snprintf(pure.name, sizeof pure.name, "%s", elements->items[e]);
    if (!listed) FS_TRY(append(phases, &pure));
  }
  return 0;
}

static bool have_one_composition(const fs_phase *a, const fs_phase *b) {
  for (int e = 0; e < FERMISOLVE_MAX_ELEMENTS; e++)
    if (fabs(a->atoms[e] / a->size - b->atoms[e] / b->size) > 1e-12) return false;
  return true;
}

/* Of several rows with its composition, the host is the lowest. */
static void find_host(fs_phases *phases, const fs_phase *wanted) {
  for (const fs_phase *phase = phases->items; phase < phases->items + phases->count; phase++)
    if (have_one_composition(phase, wanted) &&
        (!phases->host || phase->energy / phase->size < phases->host->energy / phases->host->size))
      phases->host = phase;
}

static int take_host_elements(fs_phases *phases, const char *text, fs_defect_table *defects, fs_phase *host) {
  fs_formula formula;
  FS_TRY(fs_parse_formula(text, &formula));
  if (formula.count > FS_MOST_HOST_ELEMENTS)
    return fs_refuse("%s has %d elements, and the limit is %d", text, formula.count, FS_MOST_HOST_ELEMENTS);
  for (int i = 0; i < formula.count; i++) {
    if (fs_find_element(&defects->elements, formula.symbols[i]) < 0)
      FS_TRY(fs_defect_table_add_element(defects, formula.symbols[i]));
    phases->host_elements[i] = (int)fs_find_element(&defects->elements, formula.symbols[i]);
  }
  phases->host_element_count = formula.count;
  phases->elements = (int)defects->elements.count;
  compose(&formula, &defects->elements, host);
  return 0;
}

int fs_phases_read(fs_phases *phases, fs_config *config, fs_defect_table *defects) {
  const char *host = config->of[FS_KEY_HOST].text;
  fs_phase wanted = {0};
  if (take_host_elements(phases, host, defects, &wanted))
    return fs_refuse_key(config, FS_KEY_HOST, "%s", fermisolve_last_error());
  fs_titled_table table = {.path = config->of[FS_KEY_PHASES].text, .notes = &config->warnings};
  const int error = read_rows(phases, &table, &defects->elements);
  fs_sheet_free(&table.sheet);
  FS_TRY(fs_in_file(error, table.path));
  FS_TRY(add_pure_elements(phases, &defects->elements));
  find_host(phases, &wanted);
  return phases->host ? 0 : fs_refuse_key(config, FS_KEY_HOST, "%s has no row for %.60s", table.path, host);
}

double fs_margin_of(const fs_phase *phase, const double *potentials) {
  double margin = phase->energy;
  for (int e = 0; phase->elements >> e; e++)
    if (phase->atoms[e] > 0) margin -= phase->atoms[e] * potentials[e];
  return margin / phase->size;
}

bool fs_is_stable(const fs_phases *phases, const double *potentials) {
  for (const fs_phase *phase = phases->items; phase < phases->items + phases->count; phase++)
    if (fs_margin_of(phase, potentials) < -TYPED_ACCURACY) return false;
  return fs_margin_of(phases->host, potentials) <= TYPED_ACCURACY;
}

const fs_phase *fs_raise_to_solubility(const fs_phases *phases, int element, uint64_t known,
                                       double *potentials) {
  const fs_phase *limiting = NULL;
  double limit = FS_INFINITY;
  potentials[element] = 0;
  for (const fs_phase *phase = phases->items; phase < phases->items + phases->count; phase++) {
    if ((phase->elements & ~known) != fs_element_bit(element)) continue;
    const double own = fs_margin_of(phase, potentials) * phase->size / phase->atoms[element];
    if (own < limit) limiting = phase;
    limit = fmin(limit, own);
  }
  potentials[element] = limit;
  return limiting;
}

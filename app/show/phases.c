/* The formation energies of a report's runs, as the table that potentials.phases takes. Each composition has
 * the energy of its lowest run, and each element counts from its own lowest run. */
#include "app/show/layouts.h"
#include "io/growth/formula.h"
#include "io/units.h"

typedef struct {
  fs_formula formula; /* reduced */
  double energy;      /* total, of one formula unit */
} phase;

typedef struct {
  phase *items;
  int64_t count;
} phase_list;

static bool are_alike(const fs_formula *first, const fs_formula *second) {
  int shared = 0;
  for (int i = 0; i < first->count; i++)
    for (int j = 0; j < second->count; j++)
      if (strcmp(first->symbols[i], second->symbols[j]) == 0 && first->atoms[i] == second->atoms[j]) shared++;
  return shared == first->count && shared == second->count;
}

static phase *find_phase(const phase_list *phases, const fs_formula *formula) {
  for (int64_t i = 0; i < phases->count; i++)
    if (are_alike(&phases->items[i].formula, formula)) return &phases->items[i];
  return NULL;
}

static int add_run(phase_list *phases, const char *formula, double energy) {
  phase run;
  FS_TRY(fs_parse_formula(formula, &run.formula));
  run.energy = energy / (double)fs_reduce_formula(&run.formula);
  phase *known = find_phase(phases, &run.formula);
  if (known) {
    known->energy = fmin(known->energy, run.energy);
    return 0;
  }
  phase *items = fs_with_room(phases->items, phases->count, sizeof *items);
  if (!items) return fs_out_of_memory("the phases");
  phases->items = items;
  items[phases->count++] = run;
  return 0;
}

static int gather_runs(fs_table *table, phase_list *phases) {
  const fs_table_column *formulas = fs_table_column_named(table, "formula");
  const fs_table_column *energies = fs_table_column_named(table, "total_energy");
  const fs_table_column *converged = fs_table_column_named(table, "converged");
  if (!formulas || !energies)
    return fs_refuse("--phases needs each run's formula and total energy; import files that hold them, such "
                     "as vasprun.xml");
  const double in_ev = energies->array->unit ? fs_parse_energy_unit(energies->array->unit) : 1;
  for (int64_t system = 0; system < table->shape[0]; system++) {
    const int64_t item = system * (table->items / table->shape[0]);
    FS_TRY(fs_table_seek(table, item));
    const char *formula = fs_table_text(table, formulas, item);
    const double energy = fs_table_number(table, energies, item) * in_ev;
    if (!*formula || !isfinite(energy))
      return fs_refuse("system %lld has no formula or no total energy", (long long)system);
    if (converged && fs_table_number(table, converged, item) == 0)
      fprintf(stderr, "warning: system %lld did not converge, so its energy may be wrong\n",
              (long long)system);
    FS_TRY(add_run(phases, formula, energy));
  }
  return 0;
}

static int find_formation_energy(const phase_list *phases, const phase *own, double *energy) {
  *energy = own->energy;
  for (int e = 0; e < own->formula.count; e++) {
    fs_formula element = {.count = 1, .atoms = {1}};
    memcpy(element.symbols[0], own->formula.symbols[e], sizeof *element.symbols);
    const phase *pure = find_phase(phases, &element);
    if (!pure)
      return fs_refuse("formation energies need a run of each element by itself, and there is none of %s",
                       element.symbols[0]);
    *energy -= own->formula.atoms[e] * pure->energy;
  }
  return 0;
}

static void print_formula(const fs_formula *formula) {
  for (int e = 0; e < formula->count; e++) {
    fputs(formula->symbols[e], stdout);
    if (formula->atoms[e] != 1) printf("%.10g", formula->atoms[e]);
  }
}

/* Nothing is printed unless all is well. */
static int print_list(const phase_list *phases) {
  double energy;
  for (int64_t i = 0; i < phases->count; i++)
    FS_TRY(find_formation_energy(phases, &phases->items[i], &energy));
  puts("formula,energy");
  for (int64_t i = 0; i < phases->count; i++) {
    FS_TRY(find_formation_energy(phases, &phases->items[i], &energy));
    print_formula(&phases->items[i].formula);
    printf(",%s\n", fs_exact_digits(energy).text);
  }
  return 0;
}

int fs_print_phases(fs_table *table) {
  phase_list phases = {0};
  int error = gather_runs(table, &phases);
  if (!error) error = print_list(&phases);
  free(phases.items);
  return error;
}

/* A run's growth conditions: the chemical potentials at each of its points, in eV. They come from lists, from
 * the phases' region or from a pressure of oxygen.
 *
 * A pressure gives other potentials at each temperature of growth, which is the anneal's or else the run's
 * own. The potentials are then numbered by temperature * points + point, and otherwise there is one
 * temperature. */
#ifndef FS_CONDITIONS_H
#define FS_CONDITIONS_H

#include "io/growth/region.h"

/* Runs of evenly spaced points, as in fermisolve_growth. */
typedef struct {
  int64_t count, points;
  int64_t *first_points;
  fs_list starts, ends;
} fs_lines;

typedef struct {
  const fs_defect_table *table;
  int elements;
  int64_t points, temperatures;
  fs_list kelvin; /* [temperatures], with a pressure */

  /* An element's potential is the sum of its axis's and the lines'. A held element's is its limit. */
  fermisolve_axis axes[FERMISOLVE_MAX_ELEMENTS];
  fs_list own_lists[FERMISOLVE_MAX_ELEMENTS]; /* the values of those axes that are not the config's */
  fs_lines lines;
  double totals[FERMISOLVE_MAX_ELEMENTS]; /* per cm^3, or NaN */
  uint64_t listed, held;                  /* a bit for each element that has a list, or a total */

  int oxygen; /* the element that has a pressure, or -1 */
  fermisolve_axis
      pressures; /* in bar. With lines, pressure number p has the points from first_at_pressure[p] */
  int64_t *first_at_pressure;

  fs_phases phases; /* of which there may be none */
  fs_region region;
  fs_strings labels; /* of those points that are corners */
  fs_list labelled;  /* the numbers of those points, rising */
} fs_conditions;

/* Whether the config has any keys of growth besides plain lists. */
bool fs_has_growth_keys(const fs_config *config);

/* The first of two steps, which may add elements to the table. The conditions start zeroed, and are to be
 * freed after an error too. Between the steps, the caller sets `totals` and `held`. */
int fs_conditions_open(fs_conditions *conditions, fs_config *config, fs_defect_table *table);
int fs_conditions_lay(fs_conditions *conditions, fs_config *config);
void fs_conditions_free(fs_conditions *conditions);

/* Fills values[points.count][elements], as /sweep/potentials has them: with NaN for one that is held, or that
 * depends on the temperature. */
void fs_list_potentials(const fs_conditions *conditions, fs_range points, double *values);

/* With phases: whether the host is stable at the point, at every temperature. */
bool fs_is_stable_at(const fs_conditions *conditions, int64_t point);

double fs_pressure_at(const fs_conditions *conditions, int64_t point);

/* Gives each element outside the host that has no list its limit, in the table's order. limiting[elements]
 * gets the phases that set them. */
void fs_raise_dopants(const fs_conditions *conditions, double *potentials, const fs_phase **limiting);

/* lists.c and lines.c: the two ways of laying the points. */
int fs_find_lists(fs_conditions *conditions, fs_config *config);
int fs_complete_lists(fs_conditions *conditions, const fs_config *config);
int fs_lay_lines(fs_conditions *conditions, fs_config *config);

/* Fills potentials[elements] at one of the temperatures * points. */
void fs_potentials_at(const fs_conditions *conditions, int64_t number, double *potentials);

#endif

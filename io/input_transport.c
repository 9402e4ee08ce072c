/* An input's transport: its settings, and the velocities of levels that are stored. */
#include "io/input.h"
#include <strings.h>

#define ANGSTROMS_PER_CM 1e8

/* The slope, in eV times an angstrom, of a level that moves at 1 m/s: hbar / e, by CODATA 2018. */
#define SLOPE_OF_UNIT_VELOCITY (6.62607015e-34 / (2 * M_PI) / 1.602176634e-19 * 1e10)

/* Without a unit, they are in the levels' times an angstrom. */
static int find_velocity_scale(fs_input *input) {
  char *unit = NULL;
  FS_TRY(fs_hdf5_text_attribute(input->file, input->velocities.name, "unit", &unit));
  int error = 0;
  input->velocity_scale = unit ? 1 / input->problem.unit_in_ev : 1;
  if (unit && strcasecmp(unit, "m/s") == 0)
    input->velocity_scale *= SLOPE_OF_UNIT_VELOCITY;
  else if (unit && fs_edit_distance(unit, "eV angstrom") > 1 && strcmp(unit, "eV \u00c5") != 0)
    error = fs_refuse("the unit of %s is \"%.40s\"; it must be \"eV angstrom\" or \"m/s\"",
                      input->velocities.name, unit);
  free(unit);
  return error;
}

static int find_velocities(fs_input *input) {
  const fs_setting *setting = &input->config->of[FS_KEY_VELOCITIES];
  if (!setting->text && !fs_hdf5_has(input->file, "/velocities"))
    return fs_refuse(
        "output.transport needs the levels' slopes; set interpolate.mesh = auto for an imported run, "
        "or give the input a dataset /velocities");
  if (!setting->text) FS_TRY(fs_config_set(input->config, FS_KEY_VELOCITIES, "/velocities"));
  fs_dataset *velocities = &input->velocities;
  FS_TRY(fs_dataset_open(velocities, input->file, setting->dataset, &input->files));
  const int rank = input->levels.rank;
  if (velocities->rank != rank + 1 || velocities->shape[rank] != 3 ||
      memcmp(velocities->shape, input->levels.shape, (size_t)rank * sizeof(hsize_t)) != 0)
    return fs_refuse("velocities %s have shape %s; they need the levels' %s and a last axis of 3",
                     velocities->name, fs_shape_of(velocities).text, fs_shape_of(&input->levels).text);
  if (!input->columns[FS_INPUT_VOLUME].present)
    return fs_refuse("transport needs the cell volume; set input.volume, in cubic angstroms");

  input->velocity_channel = (fermisolve_channel){.name = "velocities", .shape = {.rank = 1, .lengths = {3}}};
  input->transport.velocities = input->velocity_channel.name;
  input->problem.channels = &input->velocity_channel;
  input->problem.channel_count = 1;
  return find_velocity_scale(input);
}

static void warn_of_unlikely_settings(fs_config *config) {
  const fs_setting *tau = &config->of[FS_KEY_RELAXATION_TIME];
  if (tau->number > 1e-9)
    fs_warn(&config->warnings, NULL, "transport.relaxation_time is in seconds, and is %g; 10 fs is 1e-14",
            tau->number);
  if (config->of[FS_KEY_LATTICE_CONDUCTIVITY].text && !tau->text)
    fs_warn(&config->warnings, NULL,
            "zT needs transport.relaxation_time beside transport.lattice_conductivity");
}

int fs_input_find_transport(fs_input *input) {
  fs_config *config = input->config;
  const fs_setting *of = config->of;
  if (!of[FS_KEY_TRANSPORT].integer) {
    if (of[FS_KEY_RELAXATION_TIME].text || of[FS_KEY_LATTICE_CONDUCTIVITY].text || of[FS_KEY_VELOCITIES].text)
      fs_warn(&config->warnings, NULL,
              "input.velocities and the keys under [transport] do nothing without output.transport = true");
    return 0;
  }
  for (fs_key key = FS_KEY_RELAXATION_TIME; key <= FS_KEY_LATTICE_CONDUCTIVITY; key++)
    if (of[key].text && !(of[key].number > 0)) return fs_refuse_key(config, key, "it must be positive");
  warn_of_unlikely_settings(config);
  input->transport = (fermisolve_transport){.length_in_angstroms = ANGSTROMS_PER_CM,
                                            .relaxation_time = of[FS_KEY_RELAXATION_TIME].number,
                                            .lattice_conductivity = of[FS_KEY_LATTICE_CONDUCTIVITY].number};
  input->problem.transport = &input->transport;

  const bool is_flat_mesh = of[FS_KEY_MESH].list.count == 3 && of[FS_KEY_MESH].list.values[2] == 1;
  if (is_flat_mesh || of[FS_KEY_AREA].given || input->problem.excess_per == FERMISOLVE_PER_AREA)
    input->has_slab = true;
  if (!fs_input_interpolates(input)) return find_velocities(input);
  if (!of[FS_KEY_VELOCITIES].text) return 0;
  return fs_refuse(
      "input.velocities cannot be combined with interpolate.mesh, whose model has its own slopes");
}

int fs_input_read_velocities(const fs_input *input, fs_range levels, double *velocities) {
  const fs_range range = {.first = 3 * levels.first, .count = 3 * levels.count};
  FS_TRY(fs_dataset_read(&input->velocities, range, FS_AS_DOUBLE, velocities));
  for (int64_t i = 0; i < range.count; i++) velocities[i] *= input->velocity_scale;
  return 0;
}

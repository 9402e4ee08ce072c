/* A run's settings, from a config file and the command line. */
#ifndef FS_CONFIG_H
#define FS_CONFIG_H

#include "io/warnings.h"

typedef enum {
  FS_KEY_FILE,
  FS_KEY_LEVELS,
  FS_KEY_OFFSETS,
  FS_KEY_NAMES,
  FS_KEY_SYSTEM_AXES,
  FS_KEY_WEIGHTS,
  FS_KEY_ELECTRONS,
  FS_KEY_EXCESS,
  FS_KEY_EXCESS_CM3,
  FS_KEY_EXCESS_CM2,
  FS_KEY_KT,
  FS_KEY_TEMPERATURE,
  FS_KEY_GUESS,
  FS_KEY_VOLUME,
  FS_KEY_AREA,
  FS_KEY_GAP,
  FS_KEY_SCISSOR,
  FS_KEY_MU,
  FS_KEY_VELOCITIES,
  FS_KEY_UNIT,
  FS_KEY_SMEARING,
  FS_KEY_ORDER,
  FS_KEY_TOLERANCE,
  FS_KEY_DIAGONAL,
  FS_KEY_SHARE_WITHIN,
  FS_KEY_MESH,
  FS_KEY_MESH_TOLERANCE,
  FS_KEY_MULTIPLIER,
  FS_KEY_RELAXATION_TIME,
  FS_KEY_LATTICE_CONDUCTIVITY,
  FS_KEY_SWEEP_TEMPERATURE,
  FS_KEY_SWEEP_KT,
  FS_KEY_SWEEP_EXCESS_CM3,
  FS_KEY_SWEEP_EXCESS_CM2,
  FS_KEY_SWEEP_EXCESS,
  FS_KEY_SWEEP_MU,
  FS_KEY_ANNEAL_TEMPERATURE,
  FS_KEY_ANNEAL_GAP_CHANGE,
  FS_KEY_DEFECTS_FILE,
  FS_KEY_VBM,
  FS_KEY_STATISTICS,
  FS_KEY_FIXED,
  FS_KEY_FREEZE,
  FS_KEY_MOBILE,
  FS_KEY_ELEMENT_TOTALS,
  FS_KEY_POTENTIALS_FILE,
  FS_KEY_PHASES,
  FS_KEY_HOST,
  FS_KEY_REGION,
  FS_KEY_OXYGEN_PRESSURE,
  FS_KEY_COMBINE,
  FS_KEY_BACKEND,
  FS_KEY_TRANSFER,
  FS_KEY_CHUNK_SIZE,
  FS_KEY_THREADS,
  FS_KEY_VALIDATE,
  FS_KEY_RESUME,
  FS_KEY_CHECKPOINT_INTERVAL,
  FS_KEY_OUTPUT_FILE,
  FS_KEY_OCCUPATIONS,
  FS_KEY_PROPERTIES,
  FS_KEY_TRANSPORT,
  FS_KEY_CHARGE_STATES,
  FS_KEY_WRITERS,
  FS_KEYS
} fs_key;

enum { FS_MAX_CONFIG_BYTES = 1 << 20 };
enum { FS_WRITERS_AUTO, FS_WRITERS_ROOT, FS_WRITERS_ALL };
#define FS_MAX_POINTS 100000000

typedef struct {
  char *text;          /* NULL while the key is not set */
  int line;            /* in the config file, or 0 */
  bool given;          /* by the user, rather than by default */
  const char *dataset; /* the text, if it names a dataset */
  bool none;           /* "none": do not use the file's dataset */
  double number;
  int64_t integer; /* also a truth, a size or a name's number; 0 for "auto" */
  fs_list list;
} fs_setting;

/* Any other key under [potentials] names an element. */
typedef struct {
  char element[32];
  fs_setting setting;
} fs_potential;

typedef struct {
  const char *path;    /* or NULL */
  bool width_may_lack; /* the caller will give kT later, if the file has none */
  fs_setting of[FS_KEYS];
  fs_potential potentials[FERMISOLVE_MAX_ELEMENTS];
  int potential_count;
  fs_warnings warnings, notes; /* the whole run's */
} fs_config;

/* Applies a setting of the form section.key=value, as on the command line. */
int fs_config_override(fs_config *config, const char *setting);

/* Reads the file unless `path` is NULL, applies the overrides and fills in the defaults that need no input
 * file. The config starts zeroed, and is to be freed after an error too. */
int fs_config_load(fs_config *config, const char *path, int override_count, char *const *overrides);
void fs_config_free(fs_config *config);

/* Reads three divisions, as in "48, 48, 48" or "48x48x48", into an empty list. */
int fs_parse_mesh(const char *text, fs_list *divisions);

/* Sets a key from text, as a default that was resolved. */
int fs_config_set(fs_config *config, fs_key key, const char *text);
void fs_config_unset(fs_config *config, fs_key key);

/* Sets an element's list, as the user gave it on that line. */
int fs_config_set_potential(fs_config *config, const char *element, const char *text, int line);

/* Puts where a key was set before the present error's message. `line` is 0 for the command line. */
int fs_config_blame(const fs_config *config, int line, const char *section, const char *name);

#define fs_refuse_key(config, key, ...)                                                                      \
  (fs_set_error(__VA_ARGS__),                                                                                \
   fs_config_blame(config, (config)->of[key].line, fs_key_section(key), fs_key_name(key)))

/* Keys of which at most one may be set. */
typedef enum {
  FS_NO_GROUP,
  FS_WIDTHS,
  FS_EXCESSES,
  FS_CORRECTIONS,
  FS_SWEPT_WIDTHS,
  FS_SWEPT_FILLINGS
} fs_key_group;

fs_key_group fs_group_of_key(fs_key key);

/* The one of them that is set, or FS_KEYS. */
fs_key fs_config_chosen(const fs_config *config, fs_key_group group);

/* Its values, or an empty list. */
static inline fs_list fs_config_axis(const fs_config *config, fs_key_group group) {
  fs_key key = fs_config_chosen(config, group);
  return key == FS_KEYS ? (fs_list){0} : config->of[key].list;
}

static inline bool fs_config_uses_kelvin(const fs_config *config) {
  return config->of[FS_KEY_TEMPERATURE].text || config->of[FS_KEY_SWEEP_TEMPERATURE].text;
}

static inline bool fs_is_set(const fs_setting *setting) {
  return setting->text && !setting->none;
}

/* A key's text, with a named value in its usual spelling. The key must be set. */
const char *fs_config_text(const fs_config *config, fs_key key);

const char *fs_key_section(fs_key key);
const char *fs_key_name(fs_key key);
bool fs_key_is_path(fs_key key);
const char *fs_transfer_name(int transfer);

/* The settings as a config file that gives the same run. */
void fs_config_print(const fs_config *config, FILE *out);

/* One line for each setting that bears on the results, the same however its value was spelled. */
void fs_config_fingerprint(const fs_config *config, FILE *out);

#endif

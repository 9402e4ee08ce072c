/* The datasets that a config's keys default to, and warnings about what a file seems to mean and does not
 * say. */
#include "io/input.h"
#include <strings.h>

/* A key that the user left out names /<key>, if the file has that. */
static int default_dataset(const fs_input *input, fs_key key) {
  const fs_setting *setting = &input->config->of[key];
  char path[32];
  snprintf(path, sizeof path, "/%s", fs_key_name(key));
  if (fs_hdf5_has(input->file, path)) return setting->text ? 0 : fs_config_set(input->config, key, path);

  /* These cannot change an answer by being absent, so a config may spell out their default. */
  const bool harmless = key == FS_KEY_GUESS || key == FS_KEY_VOLUME || key == FS_KEY_AREA;
  if (harmless && setting->dataset && strcmp(setting->dataset, path) == 0)
    fs_config_unset(input->config, key);
  return 0;
}

/* A file of version 1 may hold anything under the names that version 2 gave a meaning. */
static int default_new_dataset(const fs_input *input, fs_key key) {
  const char *name = fs_key_name(key);
  if (input->version > 1) return default_dataset(input, key);
  if (!input->config->of[key].text && fs_hdf5_has(input->file, name))
    fs_warn(&input->config->warnings, NULL,
            "/%s is not used in a file of format version 1 unless it is named; set input.%s = /%s, or %s",
            name, name, name, fs_group_of_key(key) == FS_EXCESSES ? "input.excess" : "= none");
  return 0;
}

/* At most one of a group's keys may default. An axis of the group `swept` replaces them all. */
static int default_group(const fs_input *input, fs_key_group group, fs_key_group swept) {
  fs_config *config = input->config;
  fs_key chosen = fs_config_chosen(config, group);
  if (swept != FS_NO_GROUP && fs_config_axis(config, swept).count) {
    if (chosen != FS_KEYS) fs_config_unset(config, chosen);
    return 0;
  }
  if (chosen != FS_KEYS) return 0;
  for (fs_key key = 0; key < FS_KEYS; key++) {
    if (fs_group_of_key(key) != group) continue;
    const bool in_version_1 = group == FS_WIDTHS || key == FS_KEY_EXCESS;
    FS_TRY(in_version_1 ? default_dataset(input, key) : default_new_dataset(input, key));
    if (!config->of[key].text) continue;
    if (chosen != FS_KEYS)
      return fs_refuse("it has both /%s and /%s; name one of them under [input]", fs_key_name(chosen),
                       fs_key_name(key));
    chosen = key;
  }
  return 0;
}

/* A given mu leaves no place for an excess, but one of 0 does no harm. */
static int refuse_excess_beside_mu(fs_config *config) {
  const fs_key swept = fs_config_chosen(config, FS_SWEPT_FILLINGS);
  const fs_key excess = fs_config_chosen(config, FS_EXCESSES);
  fs_key in_the_way = FS_KEYS;
  if (excess != FS_KEYS && (config->of[excess].dataset || config->of[excess].number != 0))
    in_the_way = excess;
  if (swept != FS_KEYS && swept != FS_KEY_SWEEP_MU) in_the_way = swept;
  if (in_the_way != FS_KEYS)
    return fs_refuse("a given mu sets the count, so %s.%s cannot be given too", fs_key_section(in_the_way),
                     fs_key_name(in_the_way));
  if (excess != FS_KEYS) fs_config_unset(config, excess);
  return 0;
}

/* The key by which the user dopes the systems, or FS_KEYS. */
static fs_key doping_key(const fs_config *config) {
  const fs_key swept = fs_config_chosen(config, FS_SWEPT_FILLINGS);
  return swept != FS_KEYS ? swept : fs_config_chosen(config, FS_EXCESSES);
}

/* Import gives a charged run the neutral count, and puts its charge in /excess. A user who sets both has said
 * all. */
static void warn_of_own_charge(const fs_input *input) {
  fs_config *config = input->config;
  if (!fs_input_is_imported(input) || !fs_hdf5_has(input->file, "/excess")) return;
  const fs_key doping = doping_key(config);
  const bool count_given = config->of[FS_KEY_ELECTRONS].given;
  if (doping == FS_KEYS && count_given && !config->of[FS_KEY_ELECTRONS].dataset)
    fs_warn(&config->warnings, NULL,
            "the run's own charge, in /excess, adds to input.electrons; set input.excess = 0 if that is the "
            "whole "
            "count, or input.excess = /excess to keep the charge");
  if (doping != FS_KEYS && !count_given && !config->of[doping].dataset)
    fs_warn(&config->warnings, NULL,
            "%s.%s replaces the run's own charge, in /excess, so 0 is the neutral cell; set input.electrons "
            "to the "
            "run's whole count to start from that, or to /electrons to keep this",
            fs_key_section(doping), fs_key_name(doping));
}

/* Settles whether mu or a count is given, and the excess. */
static int resolve_filling(const fs_input *input) {
  fs_config *config = input->config;
  const fs_setting *of = config->of;
  if (of[FS_KEY_SWEEP_MU].text) {
    fs_config_unset(config, FS_KEY_MU);
    return refuse_excess_beside_mu(config);
  }
  if (doping_key(config) == FS_KEYS && !of[FS_KEY_DEFECTS_FILE].text)
    FS_TRY(of[FS_KEY_ELECTRONS].text ? default_new_dataset(input, FS_KEY_MU)
                                     : default_dataset(input, FS_KEY_MU));
  if (fs_is_set(&of[FS_KEY_MU])) return refuse_excess_beside_mu(config);
  if (!of[FS_KEY_ELECTRONS].text)
    return fs_refuse("there is no dataset /electrons; set input.electrons to a number or a dataset");
  warn_of_own_charge(input);
  return default_group(input, FS_EXCESSES, FS_SWEPT_FILLINGS);
}

static int resolve_width(const fs_input *input) {
  fs_config *config = input->config;
  FS_TRY(default_group(input, FS_WIDTHS, FS_SWEPT_WIDTHS));
  if (fs_config_chosen(config, FS_WIDTHS) != FS_KEYS || fs_config_axis(config, FS_SWEPT_WIDTHS).count)
    return 0;
  if (fs_is_tetrahedral((int)config->of[FS_KEY_SMEARING].integer))
    return fs_config_set(config, FS_KEY_KT, "0");
  if (config->width_may_lack) return 0;
  return fs_refuse("there is no dataset /kT or /temperature; set input.kT or input.temperature");
}

static int resolve_datasets(const fs_input *input) {
  static const fs_key plain[] = {FS_KEY_OFFSETS,   FS_KEY_NAMES, FS_KEY_WEIGHTS,
                                 FS_KEY_ELECTRONS, FS_KEY_GUESS, FS_KEY_VOLUME};
  const fs_setting *of = input->config->of;
  for (int i = 0; i < FS_COUNT_OF(plain); i++) FS_TRY(default_dataset(input, plain[i]));
  /* In version 1 only an import's /area is sure to be the cell's. */
  const bool needs_area =
      of[FS_KEY_AREA].text || of[FS_KEY_EXCESS_CM2].text || of[FS_KEY_SWEEP_EXCESS_CM2].text;
  if (input->version > 1 || needs_area || fs_input_is_imported(input))
    FS_TRY(default_dataset(input, FS_KEY_AREA));
  if (of[FS_KEY_DEFECTS_FILE].text) FS_TRY(default_dataset(input, FS_KEY_VBM));
  FS_TRY(resolve_filling(input));
  FS_TRY(default_group(input, FS_CORRECTIONS, FS_NO_GROUP));
  return resolve_width(input);
}

/* The optional datasets that change the answer, and so could be missed without an error. */
static const struct {
  fs_key key;
  const char *without; /* the value that says that there is none */
} missable[] = {{.key = FS_KEY_WEIGHTS, .without = "1"},
                {.key = FS_KEY_OFFSETS, .without = "none"},
                {.key = FS_KEY_EXCESS, .without = "0"}};

static bool is_settled(const fs_config *config, fs_key key) {
  if (key == FS_KEY_EXCESS) return doping_key(config) != FS_KEYS || fs_is_set(&config->of[FS_KEY_MU]);
  if (key == FS_KEY_WEIGHTS && fs_is_tetrahedral((int)config->of[FS_KEY_SMEARING].integer)) return true;
  return config->of[key].text != NULL;
}

static bool resembles(const char *name, fs_key key) {
  const bool like_weights =
      strcasestr(name, "weight") || strcasecmp(name, "wk") == 0 || strcasecmp(name, "wtk") == 0;
  const int most_edits = key == FS_KEY_EXCESS ? 1 : 2;
  return (key == FS_KEY_WEIGHTS && like_weights) || fs_edit_distance(name, fs_key_name(key)) <= most_edits;
}

typedef struct {
  fs_config *config;
  const char *group;
} group_scan;

static herr_t warn_of_near_miss(hid_t group, const char *name, const H5L_info_t *link, void *context) {
  const group_scan *scan = context;
  (void)group;
  (void)link;
  for (int i = 0; i < FS_COUNT_OF(missable); i++) {
    const char *key = fs_key_name(missable[i].key);
    if (is_settled(scan->config, missable[i].key) || !resembles(name, missable[i].key)) continue;
    fs_warn(&scan->config->warnings, NULL,
            "%s/%.60s is not read, so the run has no %s; set input.%s = %s/%.60s to use it, or input.%s = %s",
            scan->group, name, key, key, scan->group, name, key, missable[i].without);
  }
  return 0;
}

/* The root's path is "". */
static void scan_group(const fs_input *input, const char *path) {
  group_scan scan = {.config = input->config, .group = path};
  H5Literate_by_name(input->file, *path ? path : "/", H5_INDEX_NAME, H5_ITER_INC, NULL, warn_of_near_miss,
                     &scan, H5P_DEFAULT);
}

/* Looks at the root, and at the group that holds the levels. */
static void scan_names(const fs_input *input) {
  const char *levels = input->levels.name;
  const char *slash = strrchr(levels, '/');
  scan_group(input, "");
  if (!slash || slash == levels) return;
  char group[256];
  snprintf(group, sizeof group, "%s%.*s", *levels == '/' ? "" : "/", (int)(slash - levels), levels);
  scan_group(input, group);
}

/* What import warned of holds for every solve of its file. */
static int repeat_warnings(const fs_input *input) {
  fs_strings lines = {0};
  if (!fs_input_is_imported(input) || !fs_hdf5_has(input->file, "/warnings")) return 0;
  FS_TRY(fs_hdf5_read_strings(input->file, "/warnings", &lines));
  for (int64_t i = 0; i < lines.count; i++) fs_warn(&input->config->warnings, NULL, "%s", lines.items[i]);
  fs_strings_free(&lines);
  return 0;
}

int fs_input_resolve_settings(fs_input *input) {
  FS_TRY(fs_input_resolve_mesh(input));
  FS_TRY(fs_input_resolve_smearing(input));
  FS_TRY(resolve_datasets(input));
  FS_TRY(fs_input_resolve_unit(input));
  scan_names(input);
  return repeat_warnings(input);
}

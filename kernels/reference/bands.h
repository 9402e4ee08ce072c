/* A band model's levels, term by term as the series is written. */
#ifndef FS_REFERENCE_BANDS_H
#define FS_REFERENCE_BANDS_H

#include "bands/series.h"
#include "engine/stop.h"

/* It uses only the order's model and the points of its mesh. */
int fs_reference_make_levels(const fs_levels_order *order, fs_pool *pool, fs_stop *stop);

/* Compares a few points of the order's levels, which are in host memory, with the series. Returns
 * FERMISOLVE_ERROR_VALIDATION if one is off. */
int fs_reference_check_levels(const fs_levels_order *order);

#endif

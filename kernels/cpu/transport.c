/* Transport on a CPU, one item after another. This file is compiled once for each instruction set. */
#include "cpu/cpu.h"
#include "transport/sums.h"

int FS_CPU_TRANSPORT(const fs_batch *batch, fs_stop *stop) {
  const fs_team team = fs_team_of_one();
  for (int64_t row = 0; row < batch->items; row++) {
    if (fs_should_stop(stop)) return FERMISOLVE_STOPPED;
    fs_find_transport(&team, batch, row);
  }
  return 0;
}

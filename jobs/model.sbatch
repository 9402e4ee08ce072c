#!/usr/bin/env bash
# One Hamiltonian whose mesh four GPUs share. Without arguments it is the model of configs/diamond.ini.
# The GPUs make the levels themselves, so each needs few cores.
#SBATCH --job-name=fermisolve
#SBATCH --nodes=1
#SBATCH --ntasks=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=2
#SBATCH --time=00:10:00
set -eo pipefail
: "${FERMISOLVE_JOBS:=$SLURM_SUBMIT_DIR/jobs}"
[ $# -gt 0 ] || set -- "$FERMISOLVE_JOBS/../configs/diamond.ini"
# shellcheck source=jobs/common.sh
source "$FERMISOLVE_JOBS/common.sh"
launch_with run.backend="${FERMISOLVE_BACKEND:-gpu}"

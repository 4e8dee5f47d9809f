#!/usr/bin/env bash
#SBATCH --nodes=2 --ntasks-per-node=1 --cpus-per-task=8 --gpus-per-node=1 --time=24:00:00
# From the top of an installed checkout: sbatch examples/slurm.sh search_spaces/omniglot.yaml
# When the time runs out, submit it again and it goes on.
set -euo pipefail
source .venv/bin/activate
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN

address="$(hostname --ip-address | cut -d' ' -f1):6379"
srun --nodes=1 --nodelist="$SLURMD_NODENAME" ray start --block --num-cpus="$SLURM_CPUS_PER_TASK" --head --port=6379 &
until ray status --address="$address" &>/dev/null; do sleep 2; done
if ((SLURM_JOB_NUM_NODES > 1)); then
  srun --nodes=$((SLURM_JOB_NUM_NODES - 1)) --ntasks=$((SLURM_JOB_NUM_NODES - 1)) --exclude="$SLURMD_NODENAME" \
    ray start --block --num-cpus="$SLURM_CPUS_PER_TASK" --address="$address" &
fi
python -m sweeps.run "$@" --address "$address"

#!/usr/bin/env bash
#SBATCH --nodes=2 --ntasks-per-node=1 --cpus-per-task=8 --gpus-per-node=1 --time=24:00:00
# From the top of an installed checkout: sbatch examples/slurm.sh search_spaces/omniglot.yaml
# When the time runs out, submit it again and it goes on.
set -euo pipefail
source .venv/bin/activate
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0  # or Slurm kills `ray start` before it has ended its children
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN

address="$(hostname --ip-address | cut -d' ' -f1):6379"
# srun does not inherit --cpus-per-task. The driver runs beside these steps, outside any.
start_ray() { srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --nodes="$1" --ntasks="$1" "$2" \
  ray start --block --num-cpus="$SLURM_CPUS_PER_TASK" "$3"; }

start_ray 1 --nodelist="$SLURMD_NODENAME" --head &
head=$!
until ray status --address="$address" &>/dev/null; do
  kill -0 "$head"  # or the job would wait out its time for a head that has failed
  sleep 2
done
if ((SLURM_JOB_NUM_NODES > 1)); then
  start_ray $((SLURM_JOB_NUM_NODES - 1)) --exclude="$SLURMD_NODENAME" --address="$address" &
fi
exec python -m sweeps.run "$@" --address "$address"  # so that Slurm signals the driver, and waits for it

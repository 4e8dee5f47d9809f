#!/usr/bin/env bash
# Sets up one machine of a cluster. `ray up` runs `node.sh install` on each, and then `node.sh head` or `node.sh worker`.
# To use a virtual environment that you manage yourself, export TACL_VENV in ~/.bashrc. Nothing is installed then.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=${TACL_VENV:-$PWD/.venv}
activate="export PATH=\"$venv/bin:\$PATH\" PYTHONPATH=\"$PWD\""
eval "$activate"
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
export RAY_enable_autoscaler_v2=0  # Version 2 never starts the workers of the `local` provider.
export RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL=minor  # By default Ray rejects a node with another patch of Python.
ulimit -n "$(ulimit -Hn)" || true

case ${1:-} in
install)
  if [[ -z ${TACL_VENV:-} ]]; then
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    if [[ -f pyproject.toml ]]; then
      "$venv/bin/pip" install --quiet --constraint constraints.txt --editable '.[cluster]'
    else
      "$venv/bin/pip" install --quiet --requirement requirements.txt
    fi
  fi
  # Later shells need the environment too: those of `ray exec`, `ray attach` and `ray down`.
  grep -qsxF "$activate" ~/.bashrc || echo "$activate" >>~/.bashrc
  ;;
pin-image)
  image=$(cloud-init query ds.meta_data.ami_id)
  sed "s|resolve:ssm:[^\" ]*|$image|g" ~/ray_bootstrap_config.yaml >~/ray_pinned_config.new
  mv ~/ray_pinned_config.new ~/ray_pinned_config.yaml  # In one step, since the autoscaler keeps reading it.
  ;;
head)
  ray stop
  ray start --head --port=6379 --num-cpus=0 --num-gpus=0 --dashboard-host=127.0.0.1 \
    --autoscaling-config="${2:-$HOME/ray_bootstrap_config.yaml}"
  mkdir -p results
  # Start MLflow's UI. If one is running already, this one finds the port taken and exits.
  setsid nohup python -m sweeps ui >>mlflow-ui.log 2>&1 </dev/null &
  ;;
worker)
  ray stop
  ray start --address="$RAY_HEAD_IP:6379"
  ;;
*)
  echo "usage: node.sh install | pin-image | head [AUTOSCALER_CONFIG] | worker" >&2
  exit 2
  ;;
esac

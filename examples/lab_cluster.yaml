# A Ray cluster on a lab's own machines, over SSH. From the top of the checkout: ray up examples/lab_cluster.yaml
# Each machine needs rsync, and the same minor version of Python, 3.11 or later, with venv. The head also needs tmux.
# See docs/cluster.md.
cluster_name: tacl-sweeps-lab
auth_mode: token

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

auth:
  ssh_user: your-user-name
  ssh_private_key: ~/.ssh/tacl_cluster  # Ray copies this key to the head, so make one just for the cluster.

file_mounts:
  ~/tacl-sweeps/tacl: ./tacl
  ~/tacl-sweeps/sweeps: ./sweeps
  ~/tacl-sweeps/search_spaces: ./search_spaces
  ~/tacl-sweeps/cluster.yaml: ./cluster.yaml
  ~/tacl-sweeps/pyproject.toml: ./pyproject.toml
  ~/tacl-sweeps/constraints.txt: ./constraints.txt
  ~/tacl-sweeps/README.md: ./README.md
rsync_exclude: [__pycache__]

setup_commands:
  - bash ~/tacl-sweeps/sweeps/node.sh install
head_start_ray_commands:
  - bash ~/tacl-sweeps/sweeps/node.sh head
worker_start_ray_commands:
  - bash ~/tacl-sweeps/sweeps/node.sh worker

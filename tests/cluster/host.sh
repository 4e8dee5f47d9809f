#!/usr/bin/env bash
# Sets up one test machine inside its own namespaces, and stays as its process 1: host.sh NAME KEYS HIDDEN VISIBLE...
# The machine gets a private /tmp, /run, /dev/shm and home, and an SSH server that accepts the key in the folder KEYS.
# The VISIBLE folders stay visible even if they are under /tmp. The folder HIDDEN, if one is named, appears empty.
set -euo pipefail
name=$1 keys=$2 hidden=$3
shift 3
hostname "$name"
ip link set lo up

mount -t tmpfs none /run
mkdir -p /run/sshd /run/home/.ssh
cp "$keys/key" /run/home/.ssh/tacl_cluster
cp "$keys/key.pub" /run/home/.ssh/authorized_keys
cp "$keys/bashrc" /run/home/.bashrc
for folder; do mkdir -p "/run/visible$folder" && mount --bind "$folder" "/run/visible$folder"; done
mount -t tmpfs none /tmp
mount -t tmpfs none /dev/shm
for folder; do mkdir -p "$folder" && mount --bind "/run/visible$folder" "$folder"; done
[[ -z $hidden || ! -d $hidden ]] || mount -t tmpfs none "$hidden"

sed 's|^root:.*|root:*:0:0::/run/home:/bin/bash|' /etc/passwd >/run/passwd
mount --bind /run/passwd /etc/passwd
printf '127.0.0.1 localhost\n10.77.0.1 laptop\n10.77.0.2 head\n10.77.0.3 worker1\n10.77.0.4 worker2\n' >/run/hosts
mount --bind /run/hosts /etc/hosts

"$(command -v sshd)" -f /dev/null -h /run/home/.ssh/tacl_cluster -o StrictModes=no -o UsePAM=no
echo ready
while true; do sleep 3600 & wait; done

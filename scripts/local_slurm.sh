#!/usr/bin/env bash
# Runs a command beside a one-node SLURM of its own, then stops that SLURM.
#
#     scripts/local_slurm.sh snakemake --profile workflow/profiles/slurm results/demo.json
#
# It needs root and Debian's slurmctld, slurmd, slurm-client, munge and iproute2. Everything lives
# in new network, process, mount and host-name namespaces, so it meets no other SLURM, and no daemon
# outlives the script. As on many clusters, jobs have no network and their own temporary folder.
set -euo pipefail
PATH=$PATH:/usr/sbin

if [[ $# == 0 ]]; then
    echo "Usage: $0 COMMAND [ARGUMENT]..." >&2
    exit 2
fi

if [[ $$ != 1 || ! -v LOCAL_SLURM ]]; then
    for program in slurmctld slurmd sbatch munged mungekey ip unshare; do
        if ! command -v $program >/dev/null; then
            echo "$program is missing: apt install slurmctld slurmd slurm-client munge iproute2" >&2
            exit 1
        fi
    done
    if [[ $EUID != 0 ]]; then
        echo "SLURM's daemons and their namespaces need root. Run this with sudo." >&2
        exit 1
    fi
    LOCAL_SLURM=$(mktemp -d /var/tmp/slurm.XXXXXX)
    export LOCAL_SLURM
    trap 'rm -rf "$LOCAL_SLURM"' EXIT
    unshare --net --uts --pid --mount-proc --kill-child bash "$0" "$@"
    exit
fi

state=$LOCAL_SLURM
export TMPDIR=$state/tmp
unset SLURM_CONF
chmod 755 "$state"
mkdir "$TMPDIR"
hostname localhost
ip link set lo up
ip address add 192.0.2.1/32 dev lo # SLURM resolves no name unless an address is not a loopback one.

mount -t tmpfs slurm /etc/slurm # Snakemake does not pass SLURM_CONF on to its job steps.
cat >/etc/slurm/slurm.conf <<END
ClusterName=local
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
# Without cgroups, a job that outgrows its memory is found by polling.
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=2
JobAcctGatherParams=OverMemoryKill
JobCompType=jobcomp/filetxt
JobCompLoc=$state/jobs.txt
SlurmdParameters=config_overrides
NodeName=localhost CPUs=$(getconf _NPROCESSORS_ONLN) RealMemory=$(awk '/MemTotal/ {print int($2 / 1024)}' /proc/meminfo)
PartitionName=local Nodes=localhost Default=YES
END

mungekey --create --keyfile="$state/munge.key"
munged --key-file="$state/munge.key" --socket="$state/munge.socket" --seed-file="$state/munge.seed" \
    --pid-file="$state/munged.pid" --log-file="$state/munged.log"
slurmctld
unshare --mount sh -c 'mount -t tmpfs node "$TMPDIR" && exec slurmd'

for _ in {1..60}; do
    if [[ $(sinfo --noheader --format=%T) == idle ]]; then
        status=0
        "$@" || status=$?
        echo "SLURM's jobs:"
        awk '{print " ", $1, $5, $7}' "$state/jobs.txt"
        exit $status # The kernel ends every process of the namespace with its first one.
    fi
    sleep 1
done
echo "SLURM did not start:" >&2
tail "$state"/*.log >&2
exit 1

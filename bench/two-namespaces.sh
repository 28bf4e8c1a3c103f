#!/usr/bin/env bash
# Runs a program on two ranks of MPICH, each in a network namespace of its own, so that they talk over TCP.
# It needs root, and leaves the machine's own network alone.
#
#   two-namespaces.sh MPIEXEC PROGRAM [ARGUMENT...]
set -eu
[[ ${TANDEM_ISOLATED:-} ]] || TANDEM_ISOLATED=1 exec unshare --net --mount "$0" "$@"
mpiexec=$1
shift
mount -t tmpfs none /run
ip link set lo up
for k in 1 2; do ip netns add "rank$k"; done
ip link add wire netns rank1 type veth peer name wire netns rank2
for k in 1 2; do
	ip -n "rank$k" address add "10.0.0.$k/24" dev wire
	ip -n "rank$k" link set wire up
done
sleep 1 # for the link to come up
export FI_TCP_IFACE=wire MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp
exec "$mpiexec" -n 1 ip netns exec rank1 "$@" : -n 1 ip netns exec rank2 "$@"

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2034 # scenarios read the variables
# What the scripts that scenario.py runs in a guest may call.
set -e
# BusyBox is in memory, and a wait for the host would let counted time race ahead.
PATH=/opt/bin:/busybox:/usr/sbin:/usr/bin

# Starts a workload as $pid and waits until it is ready. The rest of its output is on descriptor 3.
start() {
	mkfifo started
	"$@" >started &
	pid=$!
	exec 3<started
	rm started
	read -r _ <&3
}

cue() {
	kill -USR1 "$pid"
}

# How many threads of $pid are in state $1.
threads_in() {
	cat /proc/"$pid"/task/*/stat | grep -c ") $1 " || true
}

# Waits until no thread of $pid is running or doing I/O. The threads are read one by one, and a
# later one may wake an earlier one, so two readings in a row must agree.
asleep() {
	local before='' now

	while :; do
		now=$(grep -hE '^State|ctxt_switches' /proc/"$pid"/task/*/status) || kill -0 "$pid"
		case $now in
		*running* | *disk*) sleep 0.02 ;;
		"$before") return ;;
		esac
		before=$now
	done
}

# Starts wtread as $reader and waits until it is sampling.
attach() {
	/usr/bin/env --default-signal=INT wtread "$@" &
	reader=$!
	until grep -q /dev/wtsample "/proc/$reader/maps"; do
		kill -0 "$reader"
		sleep 0.005
	done
}

# On the host's clock, a stall of the host is charged to the module, which repays it in skipped ticks.
forgive_stalls() {
	echo 90 >/sys/module/wtsample/parameters/cpu_percent
}

# Ctrl-C.
detach() {
	kill -INT "$reader"
	wait "$reader"
}

# Hands a value to the test, as run.facts[$1].
fact() {
	echo "fact $1=$2" >&2
}

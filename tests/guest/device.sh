# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2034 # scripts read the variables
# What the scripts that device.py runs in a guest may call, besides scenario.sh.

parameter() {
	echo "$2" >"/sys/module/wtsample/parameters/$1"
}

# The pids of the module's kernel threads: one for each capture that is sampling.
workers() {
	grep -ls '^wtsample/' /proc/[0-9]*/comm | cut -d/ -f3
}

no_workers() {
	[ -z "$(workers)" ]
}

# Repeats a command until it succeeds. The test's time limit is the only one.
eventually() {
	until "$@" 2>/dev/null; do sleep 0.2; done
}

# The command must fail. "! COMMAND" would not end the script.
refuse() {
	if "$@"; then
		echo "should have failed: $*" >&2
		exit 1
	fi
}

# Starts "wtcheck watch" as $watcher and waits until it is sampling.
observe() {
	[ -e watching ] || mkfifo watching
	sh -c 'exec wtcheck watch tell=5 "$@" >watch.$$' sh "$@" 5>watching &
	watcher=$!
	read -r _ <watching
}

# Waits for the watcher $1 to end well, and prints its counts.
collect() {
	wait "$1"
	cat "watch.$1"
}

# Ends the watcher $1, and collects it.
dismiss() {
	kill "$1"
	collect "$1"
}

# Waits until no file is open, and then requires that no capture has left anything behind.
nothing_left() {
	eventually grep -qx 0 /sys/module/wtsample/refcnt
	eventually no_workers # one that has been stopped leaves /proc a moment later
	refuse grep -F '[wtsample]' /proc/vmallocinfo >&2
	# All of the quota is back, if the smallest limits still admit a capture that fills them.
	parameter max_captures 1
	parameter max_ring_mb 1
	wtcheck watch pid=$$ once=1 ring=1024 >/dev/null
}

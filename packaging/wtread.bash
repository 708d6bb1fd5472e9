# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for wtread. It works without the bash-completion package, which adds only the
# completion of a launched command's own arguments.

# Offers what "compgen $1..." finds for the caller's $current.
_wtread_offer()
{
	mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_wtread_paths()
{
	compopt -o filenames 2>/dev/null
	_wtread_offer "$@"
}

# Completes the last item of a comma-separated list from the words in $1.
_wtread_list()
{
	local before=${current%"${current##*,}"}
	local current=${current##*,}

	_wtread_offer -P "$before" -W "$1"
}

_wtread_value()
{
	local pids

	case $1 in
	-p | --pid)
		pids=(/proc/[0-9]*)
		_wtread_list "${pids[*]#/proc/}"
		;;
	--state)
		_wtread_list 'running runnable throttled sleeping uninterruptible iowait stopped frozen
			off-cpu'
		;;
	--syscall)
		_wtread_list 'accept accept4 clock_nanosleep connect epoll_pwait epoll_wait fdatasync
			flock fsync futex io_uring_enter ioctl nanosleep openat poll ppoll pread64
			pselect6 pwrite64 read recvfrom recvmsg select sendmsg sendto wait4 write writev'
		;;
	--format) _wtread_offer -W 'folded report flamegraph pprof firefox script waits causes once recording' ;;
	--frames) _wtread_offer -W 'native script all' ;;
	--unwinder) _wtread_offer -W 'libdw libunwind' ;;
	--user) _wtread_offer -u ;;
	--cgroup)
		current=${current:-/sys/fs/cgroup/}
		_wtread_paths -d
		;;
	-i | --input | --base) _wtread_paths -o plusdirs -f -X '!*.wt*' ;;
	-o | --output) _wtread_paths -f ;;
	-F | --frequency | -d | --duration | --stack-size | --buffer-size | --thread | --object | --match | \
		--exclude | --slower-than | --every | --keep | --keep-size | --title | \
		--label | --from | --to | --trigger | \
		--history) ;;
	*) return 1 ;;
	esac
	return 0
}

# $1 is the index of the command's first word.
_wtread_command()
{
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif ((COMP_CWORD == $1)); then
		_wtread_offer -c
	else
		_wtread_paths -f
	fi
}

_wtread()
{
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} i

	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_wtread_command $((i + 1))
			return 0
		fi
	done

	# Bash splits --option=value into three words.
	if [[ $current == = ]]; then
		current=
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi

	_wtread_value "$previous" ||
		_wtread_offer -W '--pid --follow --cgroup --all --kernel-threads --user --input
			--goroutines
			--frequency --duration --once --stack-size --buffer-size --state --thread
			--syscall --object --match --exclude --slower-than --per-thread --lines --no-inline
			--no-kernel --no-demangle --frames --unwinder --blame --output --format --every --keep
			--from --to --active --base --trigger --history
			--wakers --keep-size --title --no-titles --top
			--label --stats --check-stacks --quiet --help --version'
}

complete -F _wtread wtread

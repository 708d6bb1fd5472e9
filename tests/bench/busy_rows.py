"""The rows of busy servers. Cost is the share of the CPU that a spinner beside them loses."""

import json

from machines import ARCH, TOP
from meter import PEERS, WAITING_CALLS
from report import milliseconds, percent

PRELUDE = (TOP / "tests/guest/scenario.sh").read_text() + """
    echo 40000 >/proc/sys/kernel/threads-max; ulimit -n 65536; cd /dev/shm
    measure() { cue; read -r line <&3; echo "$1 $line"; }
    # A peer's start is left out, and so is the naming of wtread's first stacks.
    beside() {
        name=$1; shift
        /usr/bin/env --default-signal=INT "$@" >out 2>err & tool=$!
        # A perf that cannot keep up never waits.
        until grep -qE "^($waiting) " /proc/$tool/syscall ||
            find . -name perf.data -size +4096k | grep -q .; do kill -0 $tool; sleep 0.05; done
        sleep "$settle"; measure "$name"
        kill -INT $tool; wait $tool || [ "$name" = perf ]
        rm -f perf.data
        [ "$name" = perf ] || [ "$name" = offcputime ] || echo "$name-stats $(tail -n 1 err)"
    }
""" + f"waiting='{'|'.join(WAITING_CALLS[ARCH.triplet.split('-')[0]])}'\n"
SPLIT = """awk '/brief_wait/ { b += $NF } /long_wait/ { l += $NF }
                END { print "split", 100 * b / (b + l) }' out"""
TOOLS = {
    "folded": "wtread -q --stats -p $target",
    "recording": "wtread -q --stats -p $target -o out.wt",
    "blame": "wtread -q --stats -p $target --blame",
    **{peer: PEERS[peer].format(pid="$target") for peer in ("perf", "offcputime")},
}


def play(machine, script, cpus=1):
    """The script prints a name and a JSON value on each line."""
    lines = machine.run(PRELUDE + script, cpus).splitlines()
    return {name: json.loads(value) for name, value in (line.split(" ", 1) for line in lines)}


def needs_guest(row):
    def checked(machine, report, wanted):
        if machine.counts_instructions:
            row(machine, report, wanted)
        else:
            report.figure("not measured", "", "it needs one CPU to itself")

    checked.__name__, checked.__doc__ = row.__name__, row.__doc__
    return checked


def costs(machine, report, wanted, start, limit, after_folded=":", settle=1):
    tools = [tool for tool in TOOLS if tool in wanted]
    script = "".join(f"settle={0.25 if tool in PEERS else settle}; beside {tool} {TOOLS[tool]}\n"
                     f"{after_folded if tool == 'folded' else ':'}\n" for tool in tools)
    found = play(machine, f"{start}\nmeasure alone\n{script}kill -KILL $pid $target; rm -rf ./*")
    for tool in tools:
        cost = (found["alone"]["free"] - found[tool]["free"]) / 100
        label = tool if tool in PEERS else f"wtread, {tool}"
        if tool == "folded" and limit:
            report.goal(label, percent(cost), f"at most {limit:.0%}", cost <= limit)
        else:
            report.figure(label, percent(cost))
    return found


def print_losses(report, label, stats, limit):
    lost = stats["lost"] / (stats["samples"] - stats["idle_samples"])
    report.goal(label, percent(lost), f"at most {limit:.1%} lost", lost <= limit)
    report.figure("  rate achieved", f"{stats['rate_achieved']:.0f} Hz")


@needs_guest
def crowd(machine, report, wanted):
    """Threads that wake every 10 to 100 ms"""
    for threads, limit, most_lost in ((200, 0.01, 0.001), (1000, 0.03, 0.001), (5000, 0.11, 0.005)):
        report.figure(f"{threads:,} threads", "")
        # At 5,000 the peers take the whole CPU, and the run would never end.
        tools = set(wanted) - (set(PEERS) if threads > 1000 else set())
        found = costs(machine, report, tools, f"start waking {threads}; target=$pid; sleep 0.3",
                      limit, SPLIT)
        if "folded" not in found:
            continue
        error = abs(found["split"] - found["folded"]["brief"])
        late = found["folded"]["late"] - found["alone"]["late"]
        print_losses(report, "  lost", found["folded-stats"], most_lost)
        report.goal("  error in the split of time", f"{error:.1f} points", "at most 1", error <= 1)
        report.goal("  added wake-up delay", milliseconds(late / 1000), "at most 4 ms", late <= 4)


@needs_guest
def mariadb(machine, report, wanted):
    """MariaDB with 500 connections, each of which sends a query every 100 ms"""
    found = costs(machine, report, wanted, f"""
        start waking 0
        servers={ARCH.tree}/build/real/root; PATH=$servers/usr/bin:$servers/usr/sbin:$PATH
        mkdir data
        mariadbd --no-defaults --user=root --basedir=$servers/usr --datadir=$PWD/data \\
            --socket=$PWD/socket --skip-networking --skip-grant-tables --max-connections=600 \\
            --skip-innodb --default-storage-engine=MyISAM >/dev/null 2>&1 & target=$!
        cue # a busy CPU keeps counted time from racing ahead while files come from the host
        until mariadb --no-defaults -S socket -e 'select 1' >/dev/null 2>&1; do
            kill -0 $target; sleep 0.2
        done
        mariadb-slap --no-defaults -S socket --concurrency=500 --query='select sleep(0.1)' \\
            --create-schema=information_schema --number-of-queries=100000000 >/dev/null 2>&1 &
        until [ "$(ls /proc/$target/task | wc -l)" -gt 500 ]; do kill -0 $!; sleep 0.2; done
        read -r _ <&3; sleep 0.5""", None, settle=2)
    if "folded" in found:
        print_losses(report, "lost", found["folded-stats"], 0.01)


@needs_guest
def overload(machine, report, _):
    """wtread -d 1 beside 300 spinning threads on one CPU"""
    found = play(machine, """
        wtread -q --pid $$ -d 0.01 >/dev/null
        start crowd 300 0 0
        chrt -f 1 sh -c "
            cut -d ' ' -f 1 /proc/uptime | sed 's/^/began /'
            chrt -o 0 wtread -q --stats --pid $pid -d 1 2>err >out
            cut -d ' ' -f 1 /proc/uptime | sed 's/^/ended /'
            kill -KILL $pid"
        echo "stats $(tail -n 1 err)"
    """)
    seconds = found["ended"] - found["began"]
    report.goal("from exec to exit", f"{seconds:.2f} s", "at most 3 s", seconds <= 3)
    print_losses(report, "lost", found["stats"], 0.01)


@needs_guest
def loads(machine, report, _):
    """Other loads that are hard to keep up with, for 3 s"""
    for label, program, options, meanwhile in (
            ("--all, 2,000 waking processes", "loads processes 2000", "--all", ":"),
            ("200 waking threads of 200 KiB", "waking 200 1 200", "-p $pid", ":"),
            ("5,000 changing mappings", "loads mappings 5000", "-p $pid", ":"),
            ("500 threads on one mutex", "loads mutex 500", "-p $pid --blame", ":"),
            ("10,000 threads exit together", "loads exits 10000", "-p $pid", "sleep 1; cue")):
        stats = play(machine, f"""
            start {program}; sleep 0.3
            attach -q --stats {options} -d 3 >out 2>err; {meanwhile}; wait $reader
            killall -q -KILL {program.split()[0]} || true; sleep 0.5
            echo "stats $(tail -n 1 err)"
        """)["stats"]
        lost = stats["lost"] / stats["samples"]
        report.goal(label, percent(lost), f"under 1% lost (at {stats['rate_achieved']:.0f} Hz)",
                    lost < 0.01)

# SPDX-License-Identifier: GPL-2.0
"""--top in a real terminal: a pty that tmux interprets, with a shell that has job control."""

import re

import pytest
from folded import Profile
from invoke import assert_refused, attempt, reader_only, succeed

TERMINAL = r"""
    forgive_stalls
    screen() { tmux capture-pane -p; }
    await() {
        for _ in $(seq 200); do screen >now; grep -qE "$1" now && return; sleep 0.3; done
        echo "no $1 in:" | cat - now >&2
        return 1
    }
    keep() { await "$2"; cp now "$1"; }
    enter() { tmux send-keys "$1" Enter; }
    # The terminal's modes, and whether its alternate screen and cursor are on.
    state() { echo "$(stty -g <"$(tmux display -p '#{pane_tty}')")" \
        "$(tmux display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')"; }
    echo 'set -g default-terminal screen; set -g status off' >tmux.conf
    tmux -u -f tmux.conf new-session -d -x 100 -y 30 /usr/bin/dash
    await '^#'
"""


def screens(guest, *names):
    return [guest.read(name).decode() for name in names]


@reader_only
def test_top_shows_pools_causes_and_stacks_while_it_records(guest):
    job = succeed(guest, TERMINAL + r"""
        start pooled
        state
        enter "wtread --top -p $pid --no-inline -o run.wt -o live.folded"
        keep first 'worker-. +clock_nanosleep'
        tmux send-keys Space
        await PAUSED
        tmux send-keys -N "$(sed '1,/or pool/d' now | sed '/cashier/,$d' | wc -l)" Down
        keep chosen 'cashier in [0-9]'
        tmux send-keys Enter Space
        await 'Enter back +Space pause'
        keep stacks call_the_bank
        tmux send-keys Enter
        await 'Enter stacks'

        tmux resize-window -x 10 -y 2
        await '^q quit'
        tmux resize-window -x 150 -y 20
        keep wide '^.{82,} futex'

        tmux send-keys C-z
        await Stopped
        state
        enter 'fg; echo ended $?'
        await 'q quit'
        tmux send-keys q
        keep last '^ended'
        state
        wtread -q --no-inline -i run.wt >replayed.folded
    """)
    before, suspended, after = job.stdout.splitlines()
    assert before == suspended == after and before.endswith(" 0 1 0")

    first, chosen, stacks, wide, last = screens(guest, "first", "chosen", "stacks", "wide", "last")
    assert re.search(r"^ +\d+ +43 .* pooled ", first, re.M), first
    assert re.search(r"^ +40 .* (39|40) .* worker-\* ", first, re.M), first
    assert "?]2;owned?線" in first
    assert re.search(r"cashier +futex \[held by pooled\] in pause", wide), wide
    assert "1.00 [held by pooled] in pause [sleeping]" in chosen, chosen
    assert re.search(r"record_sale\n.*\[held by pooled\]\n.*call_the_bank", stacks, re.S), stacks
    assert "worker" not in stacks and "cashier in" in wide

    assert "ended 0" in last and "43 threads" in last and "process or pool" not in last, last
    live = guest.read("live.folded")
    assert live == guest.read("replayed.folded") and b"held by" not in live
    assert Profile.parse(live).count("record_sale") >= 100


@reader_only
@pytest.mark.slow
def test_top_lists_processes_and_leaves_the_terminal_clean_however_it_ends(guest):
    job = succeed(guest, TERMINAL + r"""
        start tenants alice bob
        state
        enter "wtread --top -a --no-inline --title ten''ants:; echo interrupted \$?"
        # Split, or the filter would find the word in this shell's own title.
        keep host 'ten''ants: bob'
        tmux send-keys 'C-\' C-c
        await '^interrupted 0'
        state
        sleep 1000 | cat & pid=$!
        enter "wtread --top -p $pid --no-inline; echo gone \$?"
        await 'waiting for sleep'
        kill "$pid"
        await '^gone 0'
        state
        enter "TERM=dumb wtread --top -a; echo dumb \$?"
        keep refused '^dumb 1'
    """)
    assert len(set(job.stdout.splitlines())) == 1, job.stdout
    host, refused = screens(guest, "host", "refused")
    assert "tenants: alice" in host and "tmux" not in host and "wtread-" not in host, host
    assert "try TERM=xterm" in refused
    assert_refused(attempt(guest, "wtread --top -a"), 1, "--top needs a terminal")

# SPDX-License-Identifier: GPL-2.0
"""Debian's Flask under threaded gunicorn: whole stacks under load, each one that Python has had."""

import json
import re
import signal
import socket
import subprocess

import pytest
from folded import Profile
from scenario import QUICK, captured, play
from test_real import OUTPUT, SERVERS, SETUP, SHAPE

APPLICATION = '''
import gzip
import sqlite3

from flask import Flask, g, render_template, request, session
from jinja2 import DictLoader

app = Flask(__name__)
app.secret_key = "for a test"
app.jinja_loader = DictLoader({
    "base.html": "<title>Shop</title>\\n{% block body %}{% endblock %}",
    "items.html": """{% extends "base.html" %}{% block body %}
        {% for name, price in items %}
        <a href="{{ url_for('items', like=name) }}">{{ name|title }}</a> {{ price|tojson }}
        {% endfor %}{% endblock %}""",
})


@app.before_request
def connect():
    g.database = sqlite3.connect(":memory:")
    g.database.create_function("taxed", 1, lambda price: round(price * 1.2, 2))
    g.database.execute("create table items (name, price)")
    g.database.executemany("insert into items values (?, ?)",
                           ((f"nuts & bolts {n}", n) for n in range(20)))


@app.get("/items")
def items():
    session["like"] = request.args["like"]
    rows = g.database.execute("select name, taxed(price) from items where name like ?",
                              [session["like"] + "%"])
    return render_template("items.html", items=rows)


@app.after_request
def compress(response):
    response.data = gzip.compress(response.data)
    response.content_encoding = "gzip"
    return response
'''
# gunicorn's settings. The workers inherit the handler.
SETTINGS = '''
import json
import os
import signal
import sys
import threading

workers, threads, timeout, keepalive = 2, 4, 0, 600


def place(frame):
    code = frame.f_code
    return f"{code.co_qualname} ({os.path.basename(code.co_filename)}:{frame.f_lineno})"


def chain(frame):
    return [*chain(frame.f_back), place(frame)] if frame else []


def save(name, value):
    with open(f"part-{os.getpid()}", "w") as file:
        json.dump(value, file)
    os.rename(file.name, f"{name}-{os.getpid()}")


def dump(_, interrupted):
    frames = sys._current_frames() | {threading.get_ident(): interrupted}
    save("dump", {thread.native_id: chain(frames[thread.ident])
                  for thread in threading.enumerate() if thread.ident != threading.get_ident()}
         | {os.getpid(): chain(interrupted)})


signal.signal(signal.SIGURG, dump)
'''
# Notes each call that is made: its callers with their lines, and all the lines that it has.
WITNESS = SETTINGS + '''
calls = {}


def note(frame, event, _):
    while event in ("call", "c_call") and frame:
        callers, caller = [], frame
        while caller := caller.f_back:
            callers.append((caller.f_code.co_filename, caller.f_code.co_firstlineno,
                            caller.f_code.co_name, caller.f_lasti))
        key = (*callers, frame.f_code)
        if key in calls:
            break
        calls[key] = [chain(frame.f_back), place(frame).rpartition(":")[0],
                      sorted({line for *_, line in frame.f_code.co_lines() if line})]
        frame = frame.f_back


def post_worker_init(_):
    threading.setprofile(note)
    sys.setprofile(note)


def worker_exit(server, worker):
    sys.setprofile(None)
    save("calls", list(calls.copy().values()))


when_ready, on_exit = lambda _: sys.setprofile(note), lambda server: worker_exit(server, None)


def post_fork(server, worker):
    sys.setprofile(None)
'''
SERVER = f"/usr/bin/env PYTHONPATH={SERVERS}/usr/lib/python3/dist-packages " \
         "/usr/bin/python3 -S -m gunicorn -c settings.py shop:app --bind"
PAGE = "/items?like=nuts"
LOAD = "wrk -t 1 -c 8 --timeout 60s"
PYTHON_FRAME = re.compile(r".* \((.*\.py|.*\.html|<.*>):\d+\)")


def python_frames(stack):
    return tuple(filter(PYTHON_FRAME.fullmatch, stack.frames))


def witnessed_stacks(folder):
    """Every stack that the same server can have under the same load, by sys.setprofile.

    That slows it many times over, so this run is on the host."""
    (folder / "shop.py").write_text(APPLICATION)
    (folder / "settings.py").write_text(WITNESS)
    with socket.create_server(("127.0.0.1", 0)) as listener, subprocess.Popen(
            [*SERVER.split(), f"fd://{listener.fileno()}"], cwd=folder,
            pass_fds=[listener.fileno()]) as server:
        try:
            subprocess.run([*LOAD.split(), "-d", "10",
                            f"http://127.0.0.1:{listener.getsockname()[1]}{PAGE}"], check=True)
        finally:
            server.send_signal(signal.SIGTERM)
    assert server.returncode == 0
    return {(*callers, f"{function}:{line})") for path in folder.glob("calls-*")
            for callers, function, lines in json.loads(path.read_text()) for line in lines}


def profile_and_dump(guest):
    """Leaves load.wt, then rest.wt and each process's own dump."""
    guest.write("shop.py", APPLICATION)
    guest.write("settings.py", SETTINGS)
    return play(guest, SETUP + f"""
        # Emulation makes each tick dear.
        echo 90 >/sys/module/wtsample/parameters/cpu_percent
        mkdir $group
        (echo 0 >$group/cgroup.procs; exec {SERVER} 127.0.0.1:8080) >&2 &
        server=$!
        url='http://127.0.0.1:8080{PAGE}'
        until wget -q -O /dev/null $url 2>/dev/null; do kill -0 $server; sleep 1; done
        # Until each worker has compiled its templates.
        {LOAD} -d 10 $url >&2
        {LOAD} -d 1h $url >&2 &
        client=$!
        sleep 2
        wtread {QUICK} --cgroup $group -F 250 -d 20 --check-stacks --stats -o load.wt
        kill $client
        sleep 3
        for pid in $(cat $group/cgroup.procs); do
            kill -URG $pid
            until [ -e dump-$pid ]; do sleep 0.1; done
        done
        wtread {QUICK} -q --cgroup $group -d 2 -o rest.wt
        wtread -q -i load.wt --per-thread --lines
    """, timeout=1800)


@pytest.mark.shape(SHAPE)
def test_flask(guest, record_property, tmp_path):
    possible = witnessed_stacks(tmp_path)
    run = profile_and_dump(guest)
    profile = captured(run.profile)
    (OUTPUT / "flask.folded").write_text("".join(f"{stack.line}\n" for stack in profile))
    stats = json.loads(re.search(r'\{"threads": .*\}', run.summary)[0])
    whole = profile.where(mark="complete").without("[incomplete]")
    good = Profile(stack for stack in whole if python_frames(stack) in possible)
    running, good_running = (samples.where(state="running") for samples in (profile, good))

    rest = play(guest, "wtread -q -i rest.wt --per-thread --lines").profile
    theirs = {tid: tuple(frames)
              for line in guest.run("for f in dump-*; do cat $f; echo; done").stdout.splitlines()
              for tid, frames in json.loads(line).items()}
    ours = {name.rpartition("/")[2]: python_frames(own.heaviest)
            for name, own in captured(rest).by_thread().items()}
    differences = [f"{frames}\n{ours.get(tid)}" for tid, frames in theirs.items()
                   if frames != ours.get(tid)]
    record_property("row", {
        "Program": "Flask",
        "Samples": f"{profile.total:,}",
        "Whole and right": f"{100 * good.total / profile.total:.2f}%",
        "Running samples": f"{running.total:,}",
        "Whole and right, of those": f"{100 * good_running.total / running.total:.2f}%",
        "Lost": f"{run.profile.percent(mark='lost'):.0f}%",
        "Threads that agree with Python": f"{len(theirs) - len(differences)} of {len(theirs)}",
    })
    assert stats["stacks_differed"] == 0, run.summary[-2000:]
    assert running.where("Flask.wsgi_app *", "items *", "block_body *", "sqlite3_step*",
                         "connect.<locals>.<lambda> *"), running
    assert profile.where("Flask.wsgi_app *", "[GIL]"), profile
    bad = Profile(set(profile) - set(good))
    assert good.total >= 0.99 * profile.total and good_running.total >= 0.99 * running.total, bad
    assert len(theirs) > 5 and ours.keys() == theirs.keys()
    assert not differences, "\n\n".join(differences)

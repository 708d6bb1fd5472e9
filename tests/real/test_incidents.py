# SPDX-License-Identifier: GPL-2.0
"""With real programs, the chain from a waiter reaches the cause, or names no one."""

import pytest
from folded import Profile
from programs import PROGRAMS
from scenario import QUICK, captured, play
from test_real import SETUP, SHAPE

pytestmark = pytest.mark.shape(SHAPE)

POSTGRESQL, = (program for program in PROGRAMS if program.key == "postgresql")
NGINX_CONFIGURATION = """
daemon off; master_process off; pid /tmp/nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path /tmp/t; proxy_temp_path /tmp/t; fastcgi_temp_path /tmp/t;
    uwsgi_temp_path /tmp/t; scgi_temp_path /tmp/t;
    server { listen 127.0.0.1:8080; location / { proxy_pass http://127.0.0.1:8081; } }
}
"""
BACKEND = """
import http.server, time
class Slow(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(1)
        self.send_response(204)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", 8081), Slow).serve_forever()
"""
CLIENT = """
import http.client
connection = http.client.HTTPConnection("127.0.0.1", 8080)
while True:
    connection.request("GET", "/")
    print(connection.getresponse().read(), flush=True)
"""


def incident(guest, script):
    return captured(play(guest, SETUP + "forgive_stalls\n" + script, timeout=900).profile)


def reaching(profile, *frames):
    """The stacks whose chain has frames that begin with these, in this order."""
    def reaches(stack):
        rest = iter(stack.blame)
        return all(any(frame.startswith(start) for frame in rest) for start in frames)

    return Profile(filter(reaches, profile))


def assert_mostly(profile, share, *frames):
    found = reaching(profile, *frames).total
    print(f"{found} of {profile.total} ticks reach {frames}")
    assert found >= share * profile.total > 0, [stack.blame for stack in profile][:10]


def test_two_postgresql_sessions_on_one_row(guest):
    """A backend waits for a row on its latch, which the holder sets when it commits.

    The timer of deadlock_timeout must not end the wait first."""
    profile = incident(guest, f"""
        {POSTGRESQL.prepare} >&2
        {POSTGRESQL.server} >&2 & server=$!
        sql() {{ psql -q -h /tmp -U bench postgres "$@"; }}
        until sql -c 'create table t as select 1 n' 2>/dev/null; do kill -0 $server; sleep 1; done
        echo 'begin; update t set n = n + 1; select pg_sleep(1); commit;' >slow.sql
        export PGOPTIONS='-c deadlock_timeout=1min'
        pgbench -n -h /tmp -U bench -c 2 -T 3600 -f slow.sql postgres >&2 &
        until sql -Atc 'select n from t' | grep -qv '^[12]$'; do sleep 1; done
        wtread {QUICK} --wakers --follow --pid $server -d 10""")
    assert_mostly(profile.where("XactLockTableWait", state="sleeping"), 0.8,
                  "[woken by postgres]", "pg_sleep", "[woken by timer]")


def test_nginx_in_front_of_a_slow_backend(guest):
    guest.write("/tmp/backend.py", BACKEND.encode())
    guest.write("/tmp/client.py", CLIENT.encode())
    guest.write("/tmp/nginx.conf", NGINX_CONFIGURATION.encode())
    profile = incident(guest, f"""
        python3 backend.py 2>/dev/null &
        nginx -e /dev/null -c /tmp/nginx.conf & server=$!
        until wget -q -O /dev/null http://127.0.0.1:8080/ 2>/dev/null; do sleep 1; done
        ln -s /usr/bin/python3 client
        start ./client client.py
        wtread {QUICK} --wakers --pid $server,$pid -d 12""")
    assert_mostly(profile.where(thread="nginx", state="sleeping"), 0.7,
                  "[woken by python3]", "clock_nanosleep")
    assert_mostly(profile.where(thread="client", state="sleeping"), 0.6,
                  "[waiting for nginx]", "[woken by python3]")


def test_a_pipeline_with_one_slow_stage(guest):
    profile = incident(guest, f"""
        cat /dev/urandom | xz -9 -T1 | wc -c &
        sleep 2
        wtread {QUICK} --blame --pid $(pidof cat),$! -d 3""")
    for stage in ("cat", "wc"):
        assert_mostly(profile.where(thread=stage, state="sleeping"), 0.9, "[waiting for xz]")


def test_make_waits_for_the_compiler(guest):
    profile = incident(guest, f"""
        printf 'all:\\n\\tcc -O2 -D_GNU_SOURCE -c /src/tests/workloads/storm.c\\n' >Makefile
        sh -c 'while :; do make -s; done' &
        sleep 2
        wtread {QUICK} --blame --pid $! -d 10""")
    assert_mostly(profile.where(state="sleeping"), 0.6,
                  "[waiting for make]", "[waiting for cc]", "[waiting for cc1]")


def test_sqlite_polls_for_its_lock(guest):
    """So no one is blamed. A program that does wait for SQLite's lock has its holder named."""
    wait_for_lock = ("import fcntl; "
                     "fcntl.lockf(open('db', 'r+'), fcntl.LOCK_EX, 512, 1 << 30)")
    profile = incident(guest, f"""
        {{ echo 'create table t(n); begin exclusive;'; echo '.shell touch locked'; sleep 1000; }} |
            sqlite3 db &
        until [ -e locked ]; do sleep 0.2; done
        ln -s /usr/bin/sqlite3 retrier
        ./retrier -cmd '.timeout 1000000' db 'insert into t values (1)' & retrier=$!
        python3 -c "{wait_for_lock}" &
        until grep -q -- '->' /proc/locks; do sleep 0.2; done
        wtread {QUICK} --blame --pid $retrier,$! -d 3""")
    retrying = profile.where("*nanosleep", thread="retrier")
    assert retrying and not any(stack.blame for stack in retrying)
    assert_mostly(profile.where(thread="python3"), 0.95, "[held by sqlite3]", "read",
                  "[waiting for ")

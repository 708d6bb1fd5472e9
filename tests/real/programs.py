# SPDX-License-Identifier: GPL-2.0
"""How to start each program and put it under load. Scripts run in the guest's /tmp."""

from dataclasses import dataclass

NOBODY = "/usr/bin/setpriv --reuid 65534 --regid 65534 --clear-groups"
HTTP_UP = "wget -q -O /dev/null http://127.0.0.1:8080/"
HTTP_LOAD = "wrk -t 1 -c 4 -d 1h http://127.0.0.1:8080/"


@dataclass(frozen=True)
class Program:
    name: str
    server: str  # profiled, with all that it starts
    frame: str  # shows that it is at work
    prepare: str = "true"  # before the server
    up: str = HTTP_UP  # repeated until it succeeds
    load: str = HTTP_LOAD  # until it is killed

    @property
    def key(self):
        return self.name.split()[0].lower()


NGINX_CONFIGURATION = """
daemon off; worker_processes 2; user nobody nogroup; pid /tmp/nginx.pid; events {}
http {
    access_log /tmp/access.log; gzip on; gzip_types *;
    client_body_temp_path /tmp/t; proxy_temp_path /tmp/t; fastcgi_temp_path /tmp/t;
    uwsgi_temp_path /tmp/t; scgi_temp_path /tmp/t;
    server { listen 127.0.0.1:8080; root /tmp/site; }
}
"""

PROGRAMS = [
    Program(
        "redis-server",
        server="redis-server --bind 127.0.0.1 --appendonly yes --save '2 1'",
        up="redis-cli -h 127.0.0.1 ping",
        load="redis-benchmark -h 127.0.0.1 -l -n 2000 -r 10000 -c 8",
        frame="processCommand",
    ),
    Program(
        "nginx",
        prepare=f"mkdir site; seq 3000 >site/index.html; echo '{NGINX_CONFIGURATION}' >nginx.conf",
        server="nginx -e stderr -c /tmp/nginx.conf",
        load=HTTP_LOAD + " -H 'Accept-Encoding: gzip'",
        frame="ngx_http_core_run_phases",
    ),
    Program(
        "PostgreSQL",
        prepare=f"{NOBODY} initdb --no-sync --no-locale -U bench -D data",
        server=f"{NOBODY} postgres -D data -k /tmp -c listen_addresses= -c jit=off",
        up="pgbench -h /tmp -U bench -i postgres",
        load="pgbench -h /tmp -U bench -c 4 -T 3600 postgres",
        frame="PortalRun",
    ),
    Program(
        "MariaDB",
        prepare="mkdir data",
        server="mariadbd --no-defaults --user=root --basedir=$servers/usr --datadir=/tmp/data"
               " --socket=/tmp/socket --skip-networking --skip-grant-tables",
        up="mariadb --no-defaults -S /tmp/socket -e 'select 1'",
        load="mariadb-slap --no-defaults -S /tmp/socket --concurrency=4 --auto-generate-sql"
             " --auto-generate-sql-add-autoincrement --number-of-queries=100000000",
        frame="mysql_execute_command*",
    ),
    Program("python3", server="python3 /src/tests/real/server.py", frame="deflate"),
    Program(
        "make -j4",
        prepare="cp -r /src/Makefile /src/VERSION /src/mk /src/include /src/user .",
        server="sh -c 'while :; do make -s -B -j4 wtread; done'",
        up="test -d build/obj",
        load="sleep 3600",
        frame="toplev::main*",
    ),
    Program("Go", server="go-server", frame="main.serve"),
    Program("Rust", server="rust-server", frame="*serve*"),
]

# SPDX-License-Identifier: GPL-2.0
"""Debian's Tomcat, with default flags: whole stacks under load, made of calls that its code has."""

import dataclasses
import re
import subprocess
from collections import defaultdict
from itertools import pairwise

import pytest
from folded import Profile
from jvm import DEBIAN, DEBIAN_SETTINGS, is_marked, java_frames, parse_thread_dump
from programs import Program
from scenario import captured, play
from test_real import OUTPUT, SERVERS, SETUP, SHAPE, under_load

HOME = SERVERS / "usr/share/tomcat10"
SERVER_XML = """
<Server port="-1"><Service name="Catalina">
  <Connector address="127.0.0.1" port="8080" compression="on" useSendfile="false"/>
  <Engine name="Catalina" defaultHost="localhost"><Host name="localhost" appBase="webapps">
    <Valve className="org.apache.catalina.valves.AccessLogValve" pattern="combined"/>
  </Host></Engine>
</Service></Server>
"""
WEB_XML = """
<web-app metadata-complete="true"><absolute-ordering/>
  <servlet><servlet-name>files</servlet-name>
    <servlet-class>org.apache.catalina.servlets.DefaultServlet</servlet-class></servlet>
  <servlet-mapping><servlet-name>files</servlet-name><url-pattern>/</url-pattern></servlet-mapping>
  <mime-mapping><extension>html</extension><mime-type>text/html</mime-type></mime-mapping>
</web-app>
"""
URL = "http://127.0.0.1:8080/page.html"
TOMCAT = Program(
    "Tomcat",
    prepare=f"mkdir -p conf webapps/ROOT; seq 1000 >webapps/ROOT/page.html;"
            f"echo '{SERVER_XML}' >conf/server.xml; echo '{WEB_XML}' >conf/web.xml",
    server=f"{DEBIAN}/bin/java -Dcatalina.home={HOME} -Dcatalina.base=/tmp"
           f" -Dtomcat.util.scan.StandardJarScanFilter.jarsToSkip='*'"
           f" -cp {HOME}/bin/bootstrap.jar:{HOME}/bin/tomcat-juli.jar"
           " org.apache.catalina.startup.Bootstrap start",
    up=f"wget -q -O /dev/null {URL}",
    load=f"wrk -t 1 -c 4 -d 1h --timeout 20s -H 'Accept-Encoding: gzip' {URL}",
    frame="org.apache.catalina.servlets.DefaultServlet.serveResource",
)
# These have no class file, or call a method that they do not name.
INDIRECT = re.compile(r"\$\$Lambda|^java\.lang\.invoke\.|\.Generated|\$Proxy")


def invoked_names(classes):
    """For each method, the names of those that its bytecodes call, by javap."""
    text = subprocess.run([DEBIAN / "bin/javap", "-c", "-p", "-cp", f"{HOME}/lib/*:{HOME}/bin/*",
                           *classes], capture_output=True, text=True).stdout
    names, owner, method = defaultdict(set), None, None
    for line in text.splitlines():
        if found := re.match(r"(?:\w+ )*(?:class|interface) ([\w.$]+)", line):
            owner = found[1]
        elif found := re.match(r"  \S(?:.* )??([\w.$]+)\(|  static \{\}", line):
            method = f"{owner}.{'<clinit>' if not found[1] else found[1]}"
            method = f"{owner}.<init>" if re.search(rf"^  (.* )?{re.escape(owner)}\(", line) \
                else method
        elif found := re.search(r'// \w*Method (?:.*\.)?"?([\w$<>]+)"?:', line):
            names[method].add(found[1])
    return names


def direct_calls(stack):
    return [(caller, callee) for caller, callee in pairwise(stack.frames)
            if len(java_frames([caller, callee])) == 2
            and not INDIRECT.search(caller) and not INDIRECT.search(callee)]


def whole_and_right(profile):
    names = invoked_names({caller.rpartition(".")[0] for stack in profile
                           for caller, _ in direct_calls(stack)})
    return Profile(stack for stack in profile if not is_marked(stack) and all(
        callee.rpartition(".")[2] in names[caller] for caller, callee in direct_calls(stack)))


def at_rest(guest):
    """Each thread's Java frames as jcmd prints them, and all that wtread saw it in."""
    ours = play(guest, SETUP + f"""
        pid=$(cat $group/cgroup.procs)
        kill -CONT $pid
        sleep 5
        # Its timers' threads take turns, so the profile must cover the moment of the dump.
        attach --per-thread --lines --pid $pid
        sleep 3
        {DEBIAN}/bin/jcmd $pid Thread.print >dump
        detach
    """, timeout=1800).profile
    theirs = parse_thread_dump(guest.read("dump").decode(), by_tid=True)
    return theirs, {tid: [java_frames(stack.frames) for stack in ours.where(thread=f"*{tid}")]
                    for tid in theirs}


@pytest.mark.shape(dataclasses.replace(SHAPE, shares=(*SHAPE.shares, DEBIAN_SETTINGS)))
def test_tomcat(guest, record_property):
    run = under_load(guest, TOMCAT, options="")  # with the inlined methods
    profile = captured(run.profile)
    (OUTPUT / "tomcat.folded").write_text("".join(f"{stack.line}\n" for stack in profile))
    good = whole_and_right(profile)
    running = profile.where(thread="http-nio*", state="running")
    good_running = good.where(thread="http-nio*", state="running")
    theirs, ours = at_rest(guest)
    differences = [f"{frames}\n{ours[tid]}" for tid, frames in theirs.items()
                   if frames not in ours[tid]]
    record_property("row", {
        "Program": "Tomcat",
        "Samples": f"{profile.total:,}",
        "Whole and right": f"{100 * good.total / profile.total:.2f}%",
        "Running samples of its workers": f"{running.total:,}",
        "Whole and right, of those": f"{100 * good_running.total / running.total:.2f}%",
        "Lost": f"{run.profile.percent(mark='lost'):.0f}%",
        "Threads that agree with `jcmd`": f"{len(theirs) - len(differences)} of {len(theirs)}",
    })
    assert profile.where("java.lang.Thread.run", TOMCAT.frame), running
    bad = Profile(set(profile) - set(good))
    assert good.total >= 0.99 * profile.total and good_running.total >= 0.99 * running.total, bad
    assert len(theirs) > 10 and not differences, "\n\n".join(differences)

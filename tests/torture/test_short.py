# SPDX-License-Identifier: GPL-2.0
"""The short form, for make test: a little of test_torture.py, all at once."""

from device import STORMS, reports


def test_everything_at_once(guest):
    misuse, followed, everything = reports(guest, f"""
        wtcheck cycles /wtsample.ko 3
        parameter cpu_percent 50
        observe all=1 kthreads=1 ring=64 teach=1 gaps=1 merge=1 chains=1
        bystander=$watcher
        start storm {" ".join(STORMS)}
        observe pid=$pid follow=1 samples=1000 exits=10 teach=1 recognised=10
        attach --pid $pid --follow -F 10000 --no-inline >/dev/null
        echo 0 >/sys/devices/system/cpu/cpu1/online
        echo 1 >/sys/devices/system/cpu/cpu1/online
        kill -KILL $reader
        collect $watcher >followed
        kill $pid
        wtcheck random 1 2000
        cat followed
        dismiss $bystander
        nothing_left""")
    assert misuse["starts"] and misuse["mappings"] and misuse["refusals"]
    assert followed["samples"] >= 1000 and followed["exits"] and everything["exits"]

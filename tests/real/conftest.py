# SPDX-License-Identifier: GPL-2.0
"""Prints the table of docs/coverage.md from the "row" that each test records."""


def pytest_terminal_summary(terminalreporter):
    rows = [value for outcome in ("passed", "failed")
            for report in terminalreporter.getreports(outcome)
            for name, value in report.user_properties if name == "row"]
    if rows:
        terminalreporter.section("coverage")
        for cells in (rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)):
            terminalreporter.line(f"| {' | '.join(cells)} |")

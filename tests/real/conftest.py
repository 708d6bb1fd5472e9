# SPDX-License-Identifier: GPL-2.0
"""Prints the tables of docs/coverage.md from the rows that the tests record."""


def pytest_terminal_summary(terminalreporter):
    tables = {}
    for outcome in ("passed", "failed"):
        for report in terminalreporter.getreports(outcome):
            for name, row in report.user_properties:
                if name == "row":
                    tables.setdefault(tuple(row), []).append(row.values())
    for heading, rows in tables.items():
        terminalreporter.section("coverage")
        for cells in (heading, ["---"] * len(heading), *rows):
            terminalreporter.line(f"| {' | '.join(cells)} |")

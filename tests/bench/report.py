"""Prints figures as they come, and keeps count of the goals."""


def percent(share):
    return f"{100 * share:.{3 if abs(share) < 0.001 else 2 if share < 0.1 else 0}f}%"


def milliseconds(seconds):
    return f"{1000 * seconds:,.{1 if seconds < 0.1 else 0}f} ms"


def megabytes(size):
    return f"{size / 1e6:.1f} MB"


class Report:
    def __init__(self):
        self.met = 0
        self.missed = []
        self.title = None

    def section(self, title):
        self.title = title
        print(f"\n{title}", flush=True)

    def figure(self, label, value, remark=""):
        print(f"  {label:<34}{value:>11}  {remark}".rstrip(), flush=True)

    def goal(self, label, value, goal, holds):
        self.figure(label, value, f"goal: {goal}: {'met' if holds else 'MISSED'}")
        if holds:
            self.met += 1
        else:
            self.missed.append(f"{self.title}: {label}")

    def finish(self):
        print(f"\n{self.met} goals met, {len(self.missed)} missed")
        for name in self.missed:
            print(f"  {name}")

"""The cores that one scheduler can feed. `benchmarks.scheduler` has the method."""

from benchmarks import scheduler
from benchmarks.figures import Figure, Row
from benchmarks.workloads import events

GOALS = {"ADL query 7": 800, "ttbar": 3000}


def cores_fed(repeats):
    costs = scheduler.costs({label: scheduler.QUERIES[label] for label in GOALS})
    return Row(
        f"Cores that one scheduler can feed, on {scheduler.EVENTS:,} events in files of "
        f"{events.PER_FILE:,}: extrapolated",
        [
            Figure(label, {"one core": x.work, "any number": x.shortest_time}, GOALS[label])
            for label, x in costs.items()
        ],
        [
            "No number of cores beats the scheduler's CPU time, or the longest task's.",
            *(f"{label}: {cost}." for label, cost in costs.items()),
        ],
    )

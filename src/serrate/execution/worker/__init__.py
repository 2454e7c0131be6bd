"""What runs on a worker: one stage on one partition (start at `task`), and combining results."""

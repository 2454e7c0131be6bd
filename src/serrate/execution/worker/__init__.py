"""What runs on a worker: one stage on one partition, and combining the results."""

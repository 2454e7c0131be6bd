"""What operations do to layouts. Each is written once, against the nplike."""

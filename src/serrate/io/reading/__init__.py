"""What the readers of all formats share: partitions, chunks, and checking each file's type."""

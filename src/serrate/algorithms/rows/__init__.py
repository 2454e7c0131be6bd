"""Work along axis 0, where a lazy array is cut into partitions."""

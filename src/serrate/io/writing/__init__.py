"""What the writers of all formats share: a file for each partition, put in place safely."""

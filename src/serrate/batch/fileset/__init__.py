"""A fileset names the datasets of a run, and the files of each."""

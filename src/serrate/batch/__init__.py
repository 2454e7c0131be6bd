"""Running one analysis over many datasets, through bad files, dead workers and restarts."""

"""Times as integers: their units, the calendar and time zones."""

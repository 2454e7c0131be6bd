"""Computing lazy objects, and looking at how that would be done."""

"""Reading ROOT's TTrees and RNTuples, and writing TTrees."""

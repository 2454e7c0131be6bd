"""TTrees: their branches, and baskets of plain numbers. Importing these modules imports uproot.

In ROOT's terms, an *entry* is a row, a *branch* is a column, and a *basket* is a compressed run of
one branch's entries. A *counter* is a branch that holds the lengths of other branches' lists.

Branches of plain numbers are decoded here for speed, and a few other kinds because uproot
misreads them. uproot is the reference, and reads whatever is not recognised.
"""

"""TTrees: their branches, and baskets of plain numbers. Importing these modules imports uproot.

uproot is the reference, and reads whatever is not recognised here.
"""

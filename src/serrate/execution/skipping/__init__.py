"""Not reading the rows that a stage's cuts reject.

`cuts` finds the masks that make a stage's columns needless, and the *stand-in* program that gives
its outputs without them. `bounds` proves such a mask false from a file's statistics. A reader asks
a `screen`, which joins the two, about each run of rows. For those that it skips, it yields a chunk
with a stand-in and no buffers, and the task runs that in their place.
"""

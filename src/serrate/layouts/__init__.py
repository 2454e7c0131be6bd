"""How nested data is held in flat buffers.

`types` describes the items of an array, and `layout` has the six classes that hold them. `segments`
says where lists start and end. `buffers` and `flat_form` take a layout apart into named buffers and
put it together again. The operations on layouts are in `serrate.algorithms`.
"""

"""Turning a program into fused loops, for any device.

`sections` cuts a program around the nodes that a backend cannot compile. `schedule` groups each
section's nodes into steps, most of which are loops, as the backend's `target` allows. `lowering`
writes each loop in the IR of `loop`, which a backend then renders as machine code.
"""

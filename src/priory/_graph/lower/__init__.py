"""Turns a graph into the instructions that _core/graph/machine.pyx runs.

`schedule` orders the nodes and gathers runs of them into regions, `tiles` takes each region through
its rows a tile at a time, `code` writes the instructions, and `memory` finds room for their arrays.
"""

"""Nameless distributions, their supports, and the transforms that free them of those."""

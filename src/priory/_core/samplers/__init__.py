"""The loops of the samplers, and the random numbers that they draw."""

"""The machine that runs the programs of priory/_graph, and its special functions."""

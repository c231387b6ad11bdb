"""Array expressions as a graph: how they are built, differentiated, rewritten and run."""

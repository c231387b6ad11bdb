"""Inference. Each method consumes a target and knows nothing of models."""

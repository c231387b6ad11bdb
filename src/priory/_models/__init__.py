"""Models. Each makes a target and knows nothing of inference."""

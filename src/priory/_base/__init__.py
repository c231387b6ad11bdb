"""What models and inference share: the target contract, validation, limits and files."""

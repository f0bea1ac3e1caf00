"""The unsent message, and pictures and documents: reading them, and what of them the model gets."""

"""The Hugging Face hub: searching it and downloading from it."""

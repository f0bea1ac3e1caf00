"""From a picture to its tokens and their embeddings. transformers runs the vision tower (docs/vision.md)."""

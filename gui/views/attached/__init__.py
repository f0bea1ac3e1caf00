"""Pictures and documents as the composer and the transcript both show them."""

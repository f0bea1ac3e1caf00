"""The models on this computer and on the hub: listing, judging, downloading and locating them."""

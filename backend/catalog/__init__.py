"""The models on this computer and on the hub: listing, judging, finding and downloading them."""

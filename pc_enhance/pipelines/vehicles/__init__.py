"""The steps of completing vehicles: finding, cropping and checking them."""

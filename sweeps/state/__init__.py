"""What a sweep keeps in its folder, and what may change when it goes on."""

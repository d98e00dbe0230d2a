"""What people have corrected: names, pins, merges, aliases and ignored tags."""

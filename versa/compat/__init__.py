"""What the public VERSA toolkit's users expect: its loops, its rows and its names."""

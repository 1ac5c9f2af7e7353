"""Speech recognisers, and the times of their words."""

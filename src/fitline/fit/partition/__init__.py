"""Models that split the rows into groups by rules."""

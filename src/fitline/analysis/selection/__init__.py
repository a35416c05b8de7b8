"""The choice among fits."""

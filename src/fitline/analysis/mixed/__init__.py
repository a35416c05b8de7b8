"""What is asked of random effects."""

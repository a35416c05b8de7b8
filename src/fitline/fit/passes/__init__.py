"""What is folded over the rows."""

"""Formula text → a tree of expressions → terms."""

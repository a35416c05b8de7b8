"""Models as JSON. docs/saved-models.md describes the format."""

"""A spread of the errors that changes from row to row, and is estimated with the model."""

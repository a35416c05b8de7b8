"""A module or a folder for each kind of model. Only the registry and the public classes import them."""

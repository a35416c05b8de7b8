"""Sets of smooth functions, each with the roughness of its members."""

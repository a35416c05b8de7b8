"""A compact letter display: two levels share a letter exactly when they are alike (Piepho 2004)."""

from string import ascii_letters

import numpy as np

from fitline.arrays import Mask


def letter_sets(alike: Mask) -> list[Mask]:
    """The levels that have each letter, earlier levels first. `alike` is symmetric, with a true diagonal.

    Each pair that lacks a letter starts one, which takes in every level that it can (Gramm et al. 2007). Finding
    the very fewest letters is NP-hard, but none of these can be left out.
    """
    shared, found = np.zeros(alike.shape, np.int32), []
    for first in range(len(alike)):
        while (lacking := alike[first] & (shared[first] == 0)).any():
            members, candidates = np.zeros(len(alike), bool), alike[first].copy()
            while candidates.any():
                wanted = candidates & lacking
                chosen = np.argmax(wanted if wanted.any() else candidates)
                members[chosen] = True
                candidates &= alike[chosen] & ~members
            shared[np.ix_(members, members)] += 1
            found.append(members)
    needed = []
    for members in found:
        if shared[pairs := np.ix_(members, members)].min() > 1:
            shared[pairs] -= 1
        else:
            needed.append(members)
    return sorted(needed, key=lambda members: np.flatnonzero(members).tolist())


def spelled(letters: list[int], count: int) -> str:
    """Some of `count` letters: a to z, then A to Z. If those are too few, each has a number and they stand apart."""
    size = len(ascii_letters)
    if count <= size:
        return "".join(ascii_letters[at] for at in letters)
    return " ".join(f"{ascii_letters[at % size]}{at // size + 1}" for at in letters)

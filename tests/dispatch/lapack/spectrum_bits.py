"""Prints a hash of three decompositions of one matrix."""

import hashlib

import numpy as np

a = np.random.default_rng(0).normal(size=(150, 150))
for parts in (np.linalg.eig(a), np.linalg.eigh(a), np.linalg.svd(a)):
    print(hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest())

"""Ridge regression on kron(x, z), and the low-rank fits and designs of the paper's policies."""

"""Rescales raw features and rewards for `Rescaled`, to the unit scale that the paper's policies assume."""

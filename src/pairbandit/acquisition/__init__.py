"""How to choose pairs, given a posterior: acquisition functions, batches, and the probability of each choice."""

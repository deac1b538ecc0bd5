"""The built-in policies, one to a file. Each joins a model to a way of choosing.

In their docstrings, the mean reward of the pair (x, z) is x^T Theta z, where Theta is d1 x d2 and has rank r. That is
a . vec(Theta) for the arm a = vec(x z^T). A reward is y, the horizon is T, the number of arms is K, and d = max(d1, d2)
unless stated. O~ leaves out logarithms. "The unit scale" means arms of length at most 1, and singular values of at
most about 1. "The paper" is Jang, Jun, Yun and Kang, "Improved Regret Bounds of Bilinear Bandits using Action Space
Analysis" (ICML 2021).
"""

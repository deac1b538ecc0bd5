"""Means with their standard errors, and plots of them."""

"""Means with their errors, and plots of them."""

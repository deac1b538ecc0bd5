"""What may be played, and the search for the best arm in each set."""

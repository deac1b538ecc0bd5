"""The questions that a screen can ask. Each chooses the pairs that help to answer it, and gives the answer."""

"""What is wanted: how it fills a plate, and what the answer is."""

"""What is believed about the rewards."""

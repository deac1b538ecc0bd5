"""What may be tried and what is measured: factors, their combinations, readouts, and the question."""

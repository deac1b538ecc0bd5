"""`pairbandit serve`: workers that decide over HTTP, and a learner."""

"""`pairbandit serve`: worker processes that answer requests over HTTP, and one learner that trains the policy."""

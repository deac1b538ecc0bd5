"""The models of the rewards, and the protocols through which acquisition functions read their posteriors."""

"""The arm sets from which a policy chooses, and the searches for the best arm in each."""

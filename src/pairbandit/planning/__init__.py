"""From a screen's results to its next plate and its answer. It knows nothing of files, SQL, options or forms."""

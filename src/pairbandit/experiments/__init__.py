"""Problems, runs, sweeps, backtests and log evaluation."""

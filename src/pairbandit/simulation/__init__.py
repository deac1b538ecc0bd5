"""Running policies on simulated problems: single runs, specs, and the sweeps that carry specs out."""

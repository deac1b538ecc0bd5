"""Raw features and rewards, put on the paper's unit scale."""

"""`pairbandit app`: a folder of campaigns in the browser. It reads forms, calls `Campaign`, and shows the outcome."""

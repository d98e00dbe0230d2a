"""The worker: its loop, its two roles, and the process around it."""

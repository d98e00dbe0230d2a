"""The demo and its sample of real data."""

"""Pretrained sentence encoders: finding one, running it, and keeping what it gave."""

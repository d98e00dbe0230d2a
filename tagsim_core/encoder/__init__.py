"""Pretrained sentence encoders. This is the only part of the core that reads files."""

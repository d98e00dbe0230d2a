"""The file formats. Each is read into drafts, which are then checked like any others."""

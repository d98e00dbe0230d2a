"""Records as people have them, turned into batches of documents."""

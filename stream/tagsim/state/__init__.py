"""What tagsim stores, and how it comes back."""

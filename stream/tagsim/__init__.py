"""The tagsim service and its command line."""

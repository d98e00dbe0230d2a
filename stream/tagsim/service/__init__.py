"""The Faust app, and the process around it."""

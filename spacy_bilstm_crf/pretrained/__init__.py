"""The shipped pipelines, and loading any pipeline by name or language."""

"""Builds the multilingual pipeline."""

"""Bundles, which carry a recipe's downloads to a machine without a network."""

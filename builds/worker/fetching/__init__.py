"""Brings files, archives and git refs from the network into the cache."""

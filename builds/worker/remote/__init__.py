"""A worker that takes its builds from a server."""

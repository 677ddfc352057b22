"""What a worker keeps on its disk: the cache, workspaces, and undelivered files."""

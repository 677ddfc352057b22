"""The server's data as one ZIP file, which can be restored to SQLite or to PostgreSQL."""

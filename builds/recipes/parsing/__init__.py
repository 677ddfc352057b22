"""Reads each kind of answer as people type it. A reader raises Unreadable, naming the cause."""

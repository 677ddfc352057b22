"""The Install steps of a plan, one module for each kind of tool."""

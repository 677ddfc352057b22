"""One module for each way of building. Each has `steps(context)` and `notes(context)`."""

"""Makes the build's own copy of the source tree, reads it and changes it."""

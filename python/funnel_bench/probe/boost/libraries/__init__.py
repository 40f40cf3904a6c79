"""One file for each package, named after it, and loaded when the job imports that."""

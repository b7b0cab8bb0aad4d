"""A package, so that its modules may share their names with the command's tests."""

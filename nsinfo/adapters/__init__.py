"""From whatever a user has, an object or a path, to a `Run`."""

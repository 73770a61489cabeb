"""The validated `Run` record, the builders that make it and the checks it must pass."""

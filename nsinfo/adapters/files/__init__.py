"""From bytes to tables and plain data. Nothing here knows of any sampler."""

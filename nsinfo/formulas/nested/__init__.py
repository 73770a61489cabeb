"""Prior volumes, live counts and their errors, for nested sampling."""

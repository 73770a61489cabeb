"""Results as a page, figures and tables in a folder."""

"""From runs to results with errors and findings."""

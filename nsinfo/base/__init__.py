"""What every layer shares: errors, findings, estimates, results and their tables."""

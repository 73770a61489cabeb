"""The sampling noise of weighted rows and of chains."""

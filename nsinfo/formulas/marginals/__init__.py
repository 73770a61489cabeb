"""The information in one parameter or a pair, and the shapes of their priors."""

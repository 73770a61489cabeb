"""Mathematics on arrays. Nothing here knows of samplers, files or plots."""

"""Load a stored model, predict with it, serve it and export it."""

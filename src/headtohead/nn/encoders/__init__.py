"""Text encoders: fetching them, and running them with or without padding."""

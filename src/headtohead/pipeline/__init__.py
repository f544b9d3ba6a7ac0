"""What each DVC stage does, and the fingerprints that tie results to their inputs."""

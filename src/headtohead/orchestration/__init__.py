"""Running DVC's stages under Prefect, and the servers behind `headtohead ui`."""

"""`models/best`: the model that is best on dev, and how it compares with the one before it."""

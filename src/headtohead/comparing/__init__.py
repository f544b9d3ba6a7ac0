"""`headtohead compare`: from a user's file to a workspace, its verdicts and its best model."""

"""Making a workspace, and adding runs to one."""

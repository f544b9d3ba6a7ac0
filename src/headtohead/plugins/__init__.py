"""Classes that settings name as `package.module:Class`."""

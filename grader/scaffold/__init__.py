"""The assignment from which `grade new` starts."""

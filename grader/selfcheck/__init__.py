"""A student checking their own work: a saved notebook, or a function in a running one."""

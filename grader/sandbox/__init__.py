"""Starts, confines, watches and recovers the processes that run notebooks."""

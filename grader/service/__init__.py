"""The submission service, and the client that hands in to it from a terminal."""

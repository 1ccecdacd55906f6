"""The bundled assignments. Each is a folder like any instructor's, written on the public API."""

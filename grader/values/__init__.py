"""The values that cross between the judge and a notebook: encoded, compared and shown."""

"""Drawing the cases on which checks run."""

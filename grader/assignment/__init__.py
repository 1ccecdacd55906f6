"""What an author writes: exercises, their checks, and the cases on which they run."""

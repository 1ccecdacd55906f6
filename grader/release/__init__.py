"""What students are given: the handout and the public checks, without anything secret."""

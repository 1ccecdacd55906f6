"""What travels between the judge and a student's process: plain data, and nothing else."""

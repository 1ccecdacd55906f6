"""`grade verify`: audits an assignment by grading right, trivial and slightly wrong answers."""

"""`grade verify`: audits an assignment by grading right, idle and slightly wrong answers."""

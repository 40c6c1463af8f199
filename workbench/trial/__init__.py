"""One trial: compile, verify and cost a variant, in a process that may die."""

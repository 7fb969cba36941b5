"""How well unanswered questions are grouped, and how quick the insights are."""

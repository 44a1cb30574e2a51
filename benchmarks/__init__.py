"""Speed, memory and accuracy. Each module is one command; docs/ holds the figures."""

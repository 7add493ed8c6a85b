"""The admissibility rules. Each returns findings, and serves both the runner and the verifier."""
